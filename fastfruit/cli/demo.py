"""`fastfruit demo`."""

import itertools
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from fastfruit.camera.model import Camera
from fastfruit.cli import options
from fastfruit.cli.standard_outputs import standard_outputs
from fastfruit.outputs.folder import ResultFolder
from fastfruit.outputs.terminal import plain_console, printable
from fastfruit.pipeline import Pipeline
from fastfruit.sources.played import Repeated

CAMERA = Camera(1280, 720, 910, 910, 639.5, 359.5)  # like a RealSense D435's colour stream
SEED = 7


def demo(
    context: typer.Context,
    method: options.Method = None,
    seed: Annotated[int, typer.Option(min=0, help="Another number grows another orchard.")] = SEED,
    json: options.Json = False,
    out: options.Out = None,
    stages: options.Stages = None,
) -> None:
    """Render an orchard, then outline, place and size its apples."""
    from fastfruit.evaluation.rendered import compare_with_truth
    from fastfruit.scenes import greenhouse, orchard
    from fastfruit.scenes.heat import thermal_frame, thermal_views

    config = options.configure(context)
    pipeline = Pipeline(config)
    names = itertools.chain(["fastfruit-demo"], (f"fastfruit-demo-{number}" for number in itertools.count(2)))
    out = out or next(Path(name) for name in names if not Path(name).exists())
    if config.method == "thermal":
        (view,) = thermal_views(range(seed, seed + 1))
        frame = replace(thermal_frame(view, "temperatures"), name="orchard")
    else:
        view = (greenhouse(seed, distance_m=0.7) if config.method == "keypoints" else orchard(seed)).render(CAMERA)
        frame = view.frame(name="orchard")
    pipeline.process(frame)  # warms the networks up, as a running robot's are
    result = pipeline.process(frame)
    sources = [Repeated([frame], 1)]
    folder = ResultFolder(out, config)
    for output in standard_outputs(config, sources, [pipeline], folder, json=json):
        with closing(output):
            output.write(frame, result)
    folder.mark_complete()
    if json:
        return
    console = plain_console()
    if errors := [error for error in compare_with_truth(view, result) if error.center_mm is not None]:
        center_mm = sum(error.center_mm or 0 for error in errors) / len(errors)
        diameter_mm = sum(abs(error.diameter_mm or 0) for error in errors) / len(errors)
        console.print(
            f"Mean error against the rendered truth: centre {center_mm:.1f} mm, diameter {diameter_mm:.1f} mm"
        )
    console.print(f"Image: {printable(str(out / 'pictures' / 'orchard.jpg'))}")
