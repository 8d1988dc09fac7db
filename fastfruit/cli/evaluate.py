"""`fastfruit eval`."""

from pathlib import Path
from typing import Annotated, Any

import msgspec
import typer
from rich.console import Console

from fastfruit.cli import options
from fastfruit.cli.class_map import ClassMap, parse_class_map
from fastfruit.errors import warn
from fastfruit.outputs.terminal import new_table, plain_console, printable, progress_bar

_CAVEATS = {
    "complete": "",
    "foreground": "Background fruit is unlabelled, so AP and precision are lower bounds.",
    "partial": "Much fruit is unlabelled, so AP is a lower bound and there is no precision.",
}
_SIZE_COLUMNS = {
    "sized": ("sized", "d"),
    "mae_mm": ("MAE mm", ".2f"),
    "bias_mm": ("bias mm", "+.2f"),
    "rmse_mm": ("RMSE mm", ".2f"),
    "mape": ("MAPE", ".1%"),
    "slope": ("slope", ".2f"),
    "coverage_90": ("in 90%", ".0%"),
}


def evaluate(
    context: typer.Context,
    dataset: Annotated[Path, typer.Argument(help="A labelled set, such as COCO, YOLO, CVAT or Pascal VOC.")],
    crop: options.CropName = None,
    quality: options.Quality = None,
    method: options.Method = None,
    model: options.Model = None,
    classes: options.Classes = None,
    class_map: ClassMap = "",
    camera: options.Camera = None,
    ball_mm: options.BallMm = None,
    marker_mm: options.MarkerMm = None,
    distance_m: options.DistanceM = None,
    min_score: options.MinScore = None,
    plausible_mm: options.Plausible = None,
    threads: options.Threads = None,
    device: options.Device = None,
    hue: options.Hue = None,
    config_file: options.ConfigFile = None,
    json: options.Json = False,
) -> None:
    """Score detection, outlines and sizes against a set's labels."""
    from fastfruit.evaluation import scorecard
    from fastfruit.formats.labels import load_labels, with_class_map

    config = options.configure(context)
    (whole,) = with_class_map([load_labels(dataset)], parse_class_map(class_map))
    labelled = whole.parts("val", "valid", "validation", "test", "testing")  # not what another tool trained on
    if others := len(whole.pictures) - len(labelled.pictures):
        warn(f"{dataset}: only the validation and test subsets are scored; {others} other images are left out")
    with progress_bar(plain_console(stderr=True)) as progress:
        task = progress.add_task("images", total=len(labelled.pictures))
        scores = scorecard.evaluate(labelled, config, lambda *_: progress.advance(task), warn)
    if json:
        typer.echo(msgspec.json.encode(scores))
    else:
        _print_scores(plain_console(), scores)


def _print_scores(console: Console, scores: dict[str, Any]) -> None:
    def line(figures: dict[str, Any], **names: str) -> str:
        return "  " + "  ".join(f"{name} {_format(figures[key], '.3f')}" for key, name in names.items())

    console.print(
        f"{printable(scores['dataset'])}, {scores['method']}: {scores['images']} images, "
        f"{scores['labelled']} labelled fruit, {scores['matched']} found, {scores['unmatched']} found without a label"
    )
    console.print(line(scores, ap50="AP50", ap="AP", recall="recall", precision="precision"))
    if scores["balls"]:
        console.print(f"  {scores['balls_found']} of {scores['balls']} reference balls taken for fruit")
    if caveat := _CAVEATS[scores["labels"]]:
        console.print(f"  {caveat}")
    if outlines := scores["outlines"]:
        console.print(f"Outlines of {outlines['masks']} fruit")
        console.print(line(outlines, mask_iou="mask IoU", area_error="area error"))
        rates = {"pixel_false_positive_rate": "FPR", "pixel_false_negative_rate": "FNR"}
        console.print(line(outlines, pixel_precision="pixel precision", pixel_recall="recall", **rates))
        console.print(
            line(
                outlines,
                edge_precision="edge precision",
                edge_recall="recall",
                edge_dice="Dice",
                edge_jaccard="Jaccard",
            )
        )
    if points := scores["keypoints"]:
        console.print(
            f"Keypoints of {points['labelled']} fruit: {points['found']} found, {points['swapped']} upside down"
        )
        console.print(line(points, right_class="class right", rim_points="rim points", all_four="all four"))
        console.print(line(points["by_name"], **{name: name for name in points["by_name"]}))
    if sizes := scores["sizes"]:
        console.print(f"Diameters: {sizes['labelled']} labelled, {sizes['found']} found, {sizes['sized']} sized")
        table = new_table("", *(title for title, _ in _SIZE_COLUMNS.values()), left=("",))
        for name, errors in {"all": sizes, **sizes["by_range"], **sizes["by_visibility"]}.items():
            table.add_row(name, *(_format(errors.get(key), spec) for key, (_, spec) in _SIZE_COLUMNS.items()))
        console.print(table)
        if interval := sizes["mae_95_mm"]:
            console.print(
                f"  MAE {interval[0]:.2f} to {interval[1]:.2f} mm: 95% bootstrap over {sizes['distinct']} fruit"
            )


def _format(value: float | None, spec: str) -> str:
    return "–" if value is None else format(value, spec)
