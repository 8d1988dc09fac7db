"""What is known of each crop. No other code knows a crop by its name."""

from importlib import resources
from typing import Annotated, Literal

import msgspec
from msgspec.structs import replace

KEYPOINTS = ("peduncle", "top", "left", "bottom", "right", "center")
BALL = "ball"  # a class that a model knows, and that is no fruit

Shape = Literal["sphere", "revolution", "squat", "tube", "squat-or-tube"]
_Fraction = Annotated[float, msgspec.Meta(ge=0, le=1)]
_WITHOUT_KEYPOINTS: dict[Shape, Shape] = {"squat": "sphere", "squat-or-tube": "revolution"}


class Crop(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """The defaults are for a crop of which nothing is known."""

    model: str = ""  # the shipped model that detects it
    shape: Shape = "sphere"
    diameter_mm: tuple[float, float] = (8, 400)  # the plausible range
    grasp: Literal["center", "peduncle"] = "center"
    shape_sd: _Fraction = 0.035  # of the diameter: how much it differs from side to side
    min_length_ratio: float = 0.0  # of a solid of revolution, in diameters: one that looks shorter is seen end on
    shoulders: _Fraction = 0.25  # of a squat body: the flat part of each end, as a fraction of the radius
    unripe_fraction: _Fraction = 0.0  # how often training recolours a ripe fruit green

    def __post_init__(self) -> None:
        if not 0 < self.diameter_mm[0] < self.diameter_mm[1] < 2000:
            raise ValueError("diameter_mm must be the smallest plausible diameter, then the largest, in millimetres")

    def seen_by(self, *, keypoints: bool) -> "Crop":
        """As a mask network with or without keypoints can measure and grasp it."""
        if not keypoints:
            return replace(self, shape=_WITHOUT_KEYPOINTS.get(self.shape, self.shape), grasp="center")
        shape = self.shape if self.shape in ("squat", "tube") else "squat-or-tube"
        return replace(self, shape=shape, grasp="peduncle")


CROPS = msgspec.toml.decode((resources.files(__package__) / "crops.toml").read_bytes(), type=dict[str, Crop])
DEFAULT_CROP = next(iter(CROPS))


def crop_named(name: str) -> Crop:
    return CROPS.get(name, Crop())
