"""Reads camera_info, and decides whether an image is the raw or the rectified one that it describes."""

from typing import Any, NamedTuple

from fastfruit.camera.calibration import Lens
from fastfruit.camera.files import pinhole_fields
from fastfruit.errors import InputError, warn_once
from fastfruit.ros.topic_names import says_raw, says_rectified

_FISHEYE_MODELS = ("equidistant", "fisheye", "kannala_brandt", "kannala_brandt4")


class Info(NamedTuple):
    """What a CameraInfo says, as values that can be compared. K and D describe the raw image, and P the rectified."""

    size: tuple[int, int]
    k: tuple[float, ...]
    d: tuple[float, ...]
    p: tuple[float, ...]
    model: str
    binning: tuple[int, int]
    roi: tuple[int, int, int, int]  # x, y, width, height

    @classmethod
    def of(cls, message: Any) -> "Info":
        k, d, p = (tuple(map(float, getattr(message, n if hasattr(message, n) else n.upper()))) for n in "kdp")
        roi, size = message.roi, (message.width, message.height)
        window = roi.x_offset, roi.y_offset, roi.width or size[0], roi.height or size[1]
        model = message.distortion_model.lower().replace(" ", "_")
        if not any(d):  # drivers write "no distortion" in many ways
            d, model = (), model if model in _FISHEYE_MODELS else ""
        return cls(size, k, d, p, model, (message.binning_x or 1, message.binning_y or 1), window)

    @property
    def image_size(self) -> tuple[int, int]:
        return self.roi[2] // self.binning[0], self.roi[3] // self.binning[1]

    @property
    def rectified_k(self) -> tuple[float, ...]:
        return self.p[0:3] + self.p[4:7] + self.p[8:11] if self.p[0] else self.k

    def lens(self, *, rectified: bool) -> Lens | None:
        """None for a camera that is not calibrated."""
        if not self.k[0]:
            return None
        if not all(self.size):
            raise InputError("camera_info names no image size; give --camera FILE")
        if rectified:
            fields = pinhole_fields(self.rectified_k, (), "")
        elif self.model in _FISHEYE_MODELS:
            coefficients = self.d if any(self.d[4:]) else self.d[:4]  # realsense-ros adds a fifth, which is zero
            fields = pinhole_fields(self.k, (), "") | {"distortion": coefficients, "fisheye": True}
        else:
            fields = pinhole_fields(self.k, self.d, self.model)
        for focal, center, bins, offset in zip(("fx", "fy"), ("cx", "cy"), self.binning, self.roi, strict=False):
            fields[focal] /= bins
            fields[center] = (fields[center] - offset + 0.5) / bins - 0.5 if bins > 1 else fields[center] - offset
        width, height = self.image_size
        return Lens(fields | {"width": width, "height": height, "cropped": self.roi[2:] != self.size})


class Stream(NamedTuple):
    """An image topic, with what is known of its lens."""

    topic: str
    info: Info | None
    has_raw_twin: bool

    @property
    def surely_rectified(self) -> bool:
        """A name alone proves nothing. A rectifier shows in the raw image beside this one, or in a P of its own."""
        has_own_p = self.info is not None and self.info.rectified_k != self.info.k
        return says_rectified(self.topic) and (self.has_raw_twin or has_own_p)

    @property
    def rectified(self) -> bool:
        """Without that proof, `image_rect_raw` is realsense-ros's name for the image that K and D describe."""
        return self.surely_rectified or (says_rectified(self.topic) and not says_raw(self.topic))


def are_rectified(color: Stream, depth: Stream, *, same_frame: bool) -> tuple[bool, bool]:
    """Images with one frame and one camera_info agree pixel for pixel, unless just one was surely rectified."""
    if not (same_frame and color.info == depth.info) or color.rectified == depth.rectified:
        return color.rectified, depth.rectified
    if color.rectified and not says_raw(depth.topic):
        return True, True  # such as a ZED's depth_registered
    if color.surely_rectified or depth.surely_rectified:
        return color.rectified, depth.rectified
    if color.info and color.info.d:
        warn_once(
            f"{color.topic} and {depth.topic} have one camera_info, so both are taken to be raw; "
            "if one is rectified, read its raw topic instead"
        )
    return False, False
