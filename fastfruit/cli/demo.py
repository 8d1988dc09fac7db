"""`fastfruit demo`."""

import itertools
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from fastfruit import runtime
from fastfruit.cli import options
from fastfruit.cli.run import standard_outputs
from fastfruit.geometry.camera import Camera
from fastfruit.outputs.terminal import plain_console, printable
from fastfruit.pipeline import Pipeline

CAMERA = Camera(1280, 720, 910, 910, 639.5, 359.5)  # like a RealSense D435's colour stream
SEED = 7


def demo(
    method: options.Method = None,
    seed: Annotated[int, typer.Option(min=0, help="Another number grows another orchard.")] = SEED,
    json: options.Json = False,
    out: options.Out = None,
    stages: options.Stages = False,
) -> None:
    """Render an orchard, then outline, place and size its apples."""
    from fastfruit.evaluation.rendered import compare_with_truth
    from fastfruit.scenes import orchard
    from fastfruit.scenes.heat import thermal_frame, thermal_views

    config = options.configure(None, method=method, stages=stages)
    pipeline = Pipeline(config)
    names = itertools.chain(["fastfruit-demo"], (f"fastfruit-demo-{number}" for number in itertools.count(2)))
    out = out or next(Path(name) for name in names if not Path(name).exists())
    outputs = standard_outputs(config, 1, out, json=json)
    if config.method == "thermal":
        (view,) = thermal_views(range(seed, seed + 1))
        frame = replace(thermal_frame(view, "temperatures"), name="orchard")
    else:
        view = orchard(seed).render(CAMERA)
        frame = view.frame(name="orchard")
    result = pipeline.process(frame)  # also warms the networks up, as a running robot's are
    runtime.run([frame], pipeline, outputs, skip=typer.echo)
    if json:
        return
    console = plain_console()
    if errors := [error for error in compare_with_truth(view, result) if error.center_mm is not None]:
        center_mm = sum(error.center_mm or 0 for error in errors) / len(errors)
        diameter_mm = sum(abs(error.diameter_mm or 0) for error in errors) / len(errors)
        console.print(
            f"Mean error against the rendered truth: centre {center_mm:.1f} mm, diameter {diameter_mm:.1f} mm"
        )
    console.print(f"Picture: {printable(str(out / 'pictures' / 'orchard.jpg'))}")
