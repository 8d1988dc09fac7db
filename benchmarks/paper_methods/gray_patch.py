"""The mask, pixel by pixel, before it is split into fruit."""

from contextlib import nullcontext
from functools import partial
from pathlib import Path
from unittest.mock import patch

from paper_scenes import LIGHTS, red_close_ups

from fastfruit import Pipeline, kernels
from fastfruit.formats.patch import union
from fastfruit.methods.gray_patch import mask
from paper_methods.common import count, each_variant, pixel_counts, precision_and_recall, print_row, real


def _threshold(half_angle_deg: float, floor: float) -> partial:
    def in_cone(color, colors, hue_deg):
        return (kernels.gray_cone(color, hue_deg, half_angle_deg, floor)[0] >= 128).view("uint8")

    return partial(patch.object, mask, "fruit_clusters", in_cone)


VARIANTS = {
    "all steps": nullcontext,
    "no k-means: the paper's 30° cone": _threshold(30, 0.002),
    "no k-means: 55°, saturation 0.1": _threshold(55, 0.1),
    "k-means on pixels, not patches": partial(patch.object, mask, "PATCH_PX", 1),
    "no rim, glare or opening": partial(patch.object, mask, "cleaned", lambda found, *_: found),
}


def report(data: Path | None) -> None:
    print("gray-patch: pixel precision and recall (the paper: 0.993, 0.987); real, then rendered")
    pipeline = Pipeline(method="gray-patch")
    sets = {
        light: [(view.frame(sensor="exact"), view.ids > 0) for view in red_close_ups(light, 16)] for light in LIGHTS
    }
    if close := real(data, "apples-close"):
        sets = {"apples-close": [(frame, union(truths, frame.color.shape[:2])) for frame, truths in close], **sets}
    print_row("", [*sets, *["false on desk"] * bool(data)])
    for name in each_variant(VARIANTS):
        counts = (
            sum(pixel_counts(pipeline.process(frame).mask, truth) for frame, truth in own) for own in sets.values()
        )
        false = [str(count(pipeline, data / "eval/no-fruit-desk"))] if data else []
        print_row(name, [*map(precision_and_recall, counts), *false])
