"""What a method finds in an image."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fastfruit._native import distinct_masks
from fastfruit.arrays import Array
from fastfruit.crops import BALL, Crop, Shape, crop_named
from fastfruit.detections.masks import Masks
from fastfruit.detections.outlines import OUTLINE_POINTS
from fastfruit.detections.pixel_map import PixelMap
from fastfruit.detections.rows import Rows
from fastfruit.detections.spines import Spines

__all__ = ["OUTLINE_POINTS", "Detections", "Masks"]


@dataclass(frozen=True, eq=False)
class Detections(Rows):
    """Parallel arrays, one row for each fruit."""

    classes: tuple[str, ...]
    class_ids: Array  # N, into `classes`
    scores: Array  # N
    masks: Masks  # the visible parts
    outlines: Array  # N×OUTLINE_POINTS×2 float32: the whole fruit, in pixel centres
    temperatures_c: Array | None = None  # N
    skins: Array | None = None  # N rows of the `Skin` that cpp/core/skin.hpp describes
    width_sd: Array | float = 0.0  # how much the outlines err in width, as a share, beyond a pixel's worth
    keypoint_names: tuple[str, ...] = ()
    keypoints: Array | None = None  # N×K×2 pixels; NaN where one is not seen
    spines: Spines | None = None  # where some of the crops are tubes or squat
    crops: tuple[Crop, ...] = ()  # parallel to `classes`; by default the known crops of those names
    looks_like: Array | None = None  # N names, from a detector that knows other crops too
    trusted_score: float = 0.0  # of an uncalibrated model: a fruit with less is neither placed nor counted
    pixel_map: PixelMap | None = None  # of the whole frame, before it was split into fruit

    def __post_init__(self) -> None:
        if not self.crops:
            object.__setattr__(self, "crops", tuple(map(crop_named, self.classes)))

    def __len__(self) -> int:
        return len(self.scores)

    def may_be(self, *shapes: Shape) -> bool:
        return any(crop.shape in shapes for crop in self.crops)

    def have_shape(self, *shapes: Shape) -> Array:
        return np.array([crop.shape in shapes for crop in self.crops])[self.class_ids]

    def of_crops(self, field: str) -> Array:
        """A field of each fruit's crop."""
        return np.array([getattr(crop, field) for crop in self.crops])[self.class_ids]

    def without_balls(self) -> tuple["Detections", "Detections"]:
        """The fruit, and the balls, which are the last class where they were asked for."""
        is_ball = (self.class_ids == len(self.classes) - 1) & (self.classes[-1] == BALL)
        count = len(self.classes) - (self.classes[-1] == BALL)
        fruit = replace(self.select(~is_ball), classes=self.classes[:count], crops=self.crops[:count])
        return fruit, self.select(is_ball)

    def distinct_rows(self, size_power: float = 0, shared: float = 0.6) -> Array:
        """Best first, without empty masks and those that mostly repeat a better one.

        With a `size_power`, size counts too, so a whole fruit wins over a part that scores a little higher.
        """
        order = np.argsort(-self.scores * (self.masks.areas**size_power if size_power else 1), kind="stable")
        masks = self.masks.select(order)
        return np.asarray(order[distinct_masks(masks.boxes, masks.starts, masks.pixels, shared)])

    def distinct(self, shared: float = 0.6) -> "Detections":
        return self.select(self.distinct_rows(shared=shared))

    @cached_property
    def whole_areas(self) -> Array:
        x, y = np.moveaxis(self.outlines - self.outlines[:, :1], 2, 0)
        return np.asarray(np.abs((x[:, :-1] * y[:, 1:] - x[:, 1:] * y[:, :-1]).sum(axis=1)) / 2)

    @cached_property
    def visible(self) -> Array:
        """The share of each whole outline that its mask fills."""
        return np.asarray(np.minimum(self.masks.areas / np.maximum(self.whole_areas, 1), 1))
