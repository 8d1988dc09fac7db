"""One moment from one camera."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from fastfruit.arrays import Array, describe
from fastfruit.camera.depth import check_depth, is_valid, without_saturation
from fastfruit.camera.model import Camera
from fastfruit.camera.transforms import rigid
from fastfruit.errors import InputError
from fastfruit.formats.images import MAX_PIXELS

MAX_DEPTH_LAG_NS = 40_000_000  # a little over one frame at 30 Hz


@dataclass(frozen=True, eq=False)
class Frame:
    """A colour image with, optionally, depth along z that is aligned to it. The arrays are borrowed.

    `color` is H×W×3 uint8 BGR. `depth` is H×W, integer or float, in the camera's `depth_unit_m`;
    zero, negative and non-finite values are holes, as is 65535. Depth needs a `camera`.
    """

    color: Array
    depth: Array | None = None
    camera: Camera | None = None
    _: KW_ONLY
    temperatures_c: Array | None = None  # H×W floats, from a radiometric thermal camera
    focal_px: float | None = None  # of a photo without a camera, from its EXIF data
    name: str = ""
    index: int = 0
    stamp_ns: int | None = None
    source: str = ""
    captured_ns: int | None = None  # the moment of capture on time.monotonic_ns's clock
    depth_lag_ns: int = 0  # how much later than the colour the depth was taken
    optical_frame: str = ""  # its name in tf
    base_from_camera: Array | None = None  # 4×4: the camera's pose at the moment of exposure
    no_pose: str = ""  # why that pose is missing, where one was expected

    def __post_init__(self) -> None:
        color, camera = self.color, self.camera
        if not (isinstance(color, np.ndarray) and color.dtype == np.uint8 and color.shape[2:] == (3,) and color.size):
            raise InputError(f"colour must be an H×W×3 uint8 BGR array, not {describe(color)}")
        height, width = color.shape[:2]
        if height * width > MAX_PIXELS:
            raise InputError(f"the image is {width}×{height}, over the limit of 100 megapixels; scale it down")
        if camera is not None:
            camera.check_size(width, height)
        if self.temperatures_c is not None:
            _check_temperatures(self.temperatures_c, (height, width))
        if self.depth is not None:
            check_depth(self.depth)
            if self.depth.shape != (height, width):
                raise InputError(
                    f"the depth is {self.depth.shape[1]}×{self.depth.shape[0]} but the colour is {width}×{height}; "
                    "give the depth camera's calibration too, or align the depth to the colour image"
                )
            if camera is None:
                raise InputError("depth needs the camera's intrinsics; give a Camera")
            object.__setattr__(self, "depth", without_saturation(self.depth, self.depth_unit_m))
        for name in ("index", "stamp_ns", "captured_ns", "depth_lag_ns"):
            if type(value := getattr(self, name)) is not int and value is not None:
                object.__setattr__(self, name, _whole_number(value, name))
        if self.base_from_camera is not None:
            object.__setattr__(self, "base_from_camera", rigid(self.base_from_camera, "base_from_camera"))

    @property
    def depth_unit_m(self) -> float:
        return 0.001 if self.camera is None or self.depth is None else self.camera.unit_m(self.depth)

    @property
    def from_camera(self) -> bool:
        """False for a photo, which has no depth and no successor."""
        return self.depth is not None or self.stamp_ns is not None

    @property
    def depth_in_time(self) -> bool:
        return abs(self.depth_lag_ns) <= MAX_DEPTH_LAG_NS

    @property
    def depth_valid(self) -> float | None:
        """The share of pixels with depth, from every fourth row."""
        if self.depth is None:
            return None
        rows = self.depth[::4]
        return int(np.count_nonzero(is_valid(rows))) / rows.size


def time_ns(index: int, stamp_ns: int | None, fps: float) -> int:
    """A frame's stamp, or its time by the rate."""
    return round(index * 1e9 / fps) if stamp_ns is None else stamp_ns


def _whole_number(value: Any, name: str) -> int:
    """NumPy's own would wrap around in a sum, and JSON has no form for them."""
    try:
        return int(value)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name} must be a whole number, not {value!r}") from None


def _check_temperatures(celsius: Array, shape: tuple[int, int]) -> None:
    if not (isinstance(celsius, np.ndarray) and celsius.shape == shape and celsius.dtype.kind == "f"):
        raise InputError(f"temperatures_c must be {shape[0]}×{shape[1]} floats, not {describe(celsius)}")
    if not np.isfinite(celsius).all():
        raise InputError("temperatures_c must be finite; fill dead pixels from their neighbours")
