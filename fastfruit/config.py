"""The settings: defaults, then a TOML file, then flags or keywords."""

import math
import numbers
import os
import re
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np

from fastfruit.camera.transforms import rigid
from fastfruit.crops import DEFAULT_CROP
from fastfruit.errors import InputError
from fastfruit.formats.documents import read_document, text_name

MAX_THREADS = 64
PHOTO_SCALES = {"ball_mm": (10, 300), "marker_mm": (10, 1000), "distance_m": (0.05, 20)}
MAX_OFFSETS_M = {"base_from_camera": 50, "flange_from_camera": 1.5}  # more is surely in another unit
Pose = tuple[float | tuple[float, ...], ...]  # x, y, z, qx, qy, qz, qw; or a 4×4 matrix by rows


class _Implied(str):
    """The default crop, as long as nobody has chosen it. It leaves the classes of a --model as they are."""


class Config(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    version: Literal[1] = 1
    method: str = "fused"
    model: str = ""  # a model folder or a YOLO export, to use instead of the method's shipped model
    crop: str = _Implied(DEFAULT_CROP)  # chooses the shipped model and the shape, and is each fruit's label
    quality: Literal["fast", "accurate"] = "fast"  # accurate takes seconds a frame on a CPU
    classes: tuple[str, ...] = ()  # those of the model's to report; by default all
    zoom: bool = True  # look closer, for small fruit and at long fruit
    min_score: float = 0.4  # a probability; lower finds more occluded fruit and more false positives
    threads: int = 2
    precision: Literal["int8", "fp32"] = "int8"  # fp32 is the reference, at about half the speed
    hue: str | float = "red"  # for gray-patch: a colour's name, an angle in degrees, or an image of the fruit
    stages: bool = False  # keep images of the method's partial results
    camera: str = ""  # a camera file, to use instead of the source's own
    device: Literal["auto", "cpu", "gpu", "cuda", "tensorrt"] = "auto"

    fps: float = 30.0  # of a camera, and of frames without stamps
    resolution: str = ""  # of a camera's colour image, such as "1280x720"
    exposure_ms: float = 0.0  # of a camera's colour image; 0 is automatic
    realtime: bool = False  # play a file at its own rate, and drop frames as a camera would
    topics: str = ""  # one camera of several: its prefix, its colour topic, or COLOR,DEPTH
    rate_hz: tuple[float, ...] = ()  # one for all, or one for each source and method; 0 is every frame
    priority: tuple[int, ...] = ()  # likewise; higher goes first

    track: bool | None = None  # by default for recordings, videos and cameras
    base_frame: str = ""  # the robot's frame; there is no default, since a wrong one moves an arm
    base_from_camera: Pose = ()  # of a fixed camera
    trajectory: str = ""  # a TUM file of the camera's poses, or of the flange's
    flange_from_camera: Pose = ()  # of a wrist camera

    gripper_radius_mm: float = 0.0  # 0 gives no pick targets
    workspace_m: tuple[float, ...] = ()  # in the robot's frame: the lowest x, y and z, then the highest
    approach_mm: float = 150.0  # the straight way before a target that must be free
    pick_diameter_mm: tuple[float, float] = (0.0, 1000.0)
    pick_min_score: float = 0.7
    pick_blush: tuple[float, float] = (0.0, 1.0)
    fingers: int = 0  # 0 is a solid cylinder, such as a suction cup
    finger_width_mm: float = 15.0
    touch_leaves: bool = False  # for a compliant gripper
    baseline_mm: float = 60.0  # a stereo camera's, at most; 0 leaves its shadows unknown
    ball_mm: float = 0.0  # the scale of a photo without depth: a ball in it,
    marker_mm: float = 0.0  # or a marker's black square,
    distance_m: float = 0.0  # or the distance to the fruit
    frame_is_optical: bool = False  # the ROS images' frame has z forward, though neither its name nor tf shows it
    plausible_mm: tuple[float, ...] = ()  # the least and the largest diameter, instead of the crop's

    def __post_init__(self) -> None:
        msgspec.structs.force_setattr(self, "classes", tuple(name.strip().lower() for name in self.classes))
        if self.crop_is_chosen:
            msgspec.structs.force_setattr(self, "crop", self.crop.strip().lower() or _Implied(DEFAULT_CROP))
        if not 0 <= self.pick_min_score <= 1:
            raise InputError(f"pick_min_score must be between 0 and 1, not {self.pick_min_score}")
        if not 0.01 <= self.min_score < 1:
            raise InputError(f"min_score must be at least 0.01 and below 1, not {self.min_score}")
        if not 1 <= self.threads <= MAX_THREADS:
            raise InputError(f"threads must be between 1 and {MAX_THREADS}, not {self.threads}")
        if not 0.01 <= self.fps <= 1000:
            raise InputError(f"fps must be between 0.01 and 1000, not {self.fps}")
        if not all(0 <= value < math.inf for value in (self.exposure_ms, *self.rate_hz)):
            raise InputError("exposure_ms and rate_hz must be finite, and not negative")
        if self.resolution and self.size is None:
            raise InputError(f"resolution must be like 1280x720, not {self.resolution!r}")
        if self.plausible_mm and not (len(self.plausible_mm) == 2 and 0 < self.plausible_mm[0] < self.plausible_mm[1]):
            raise InputError("plausible_mm must be the smallest diameter, then the largest")
        self._check_scale()
        self._check_poses()
        self._check_picking()

    def _check_scale(self) -> None:
        given = {name: value for name in PHOTO_SCALES if (value := getattr(self, name))}
        if len(given) > 1:
            raise InputError(f"give one of {' and '.join(given)}")
        for name, value in given.items():
            least, most = PHOTO_SCALES[name]
            if not least <= value <= most:
                raise InputError(f"{name} must be {least:g} to {most:g} {name.rpartition('_')[2]}, not {value:g}")

    @property
    def has_photo_scale(self) -> bool:
        return bool(self.ball_mm or self.marker_mm or self.distance_m)

    def _check_poses(self) -> None:
        for name, most_m in MAX_OFFSETS_M.items():
            if (pose := getattr(self, name)) and (offset_m := np.linalg.norm(rigid(pose, name)[:3, 3])) > most_m:
                raise InputError(f"{name} puts the camera {offset_m:.3g} m away; give x, y and z in metres")
        if self.base_from_camera and self.trajectory:
            raise InputError("base_from_camera is for a fixed camera; beside a trajectory, set flange_from_camera")
        if (self.base_from_camera or self.trajectory) and not self.base_frame:
            raise InputError("name the robot's frame with --base-frame; there is no default, since robots differ")

    def _check_picking(self) -> None:
        if self.fingers not in (0, 2, 3, 4, 5, 6) or not 1 <= self.finger_width_mm <= 100:
            raise InputError("fingers must be 2 to 6, or 0 for a solid gripper, and finger_width_mm 1 to 100")
        if not 0 <= self.pick_blush[0] <= self.pick_blush[1] <= 1:
            raise InputError("pick_blush must be the least fraction of red skin, then the most, such as 0.6,1")
        if not (self.baseline_mm == 0 or 5 <= self.baseline_mm <= 500):
            raise InputError("baseline_mm must be 5 to 500 millimetres, or 0")
        if (
            not (self.gripper_radius_mm == 0 or 2 <= self.gripper_radius_mm <= 300)
            or not 10 <= self.approach_mm <= 1000
        ):
            raise InputError("gripper_radius_mm must be 2 to 300, and approach_mm 10 to 1000: both are millimetres")
        box = self.workspace_m
        if box and not (
            len(box) == 6 and all(-50 < low < high < 50 for low, high in zip(box[:3], box[3:], strict=True))
        ):
            raise InputError("workspace_m must be six numbers in metres: the lowest x, y and z, then the highest")
        if not 0 <= self.pick_diameter_mm[0] < self.pick_diameter_mm[1]:
            raise InputError("pick_diameter_mm must be the smallest diameter, then the largest")

    @property
    def crop_is_chosen(self) -> bool:
        return not isinstance(self.crop, _Implied)

    @property
    def size(self) -> tuple[int, int] | None:
        parts = re.fullmatch(r"\s*([0-9]{2,5})\s*[xX×]\s*([0-9]{2,5})\s*", self.resolution)
        return (int(parts[1]), int(parts[2])) if parts else None

    @property
    def tf_frame(self) -> str:
        """The frame to look up in a source's tf, if any."""
        return "" if self.base_from_camera or self.trajectory else self.base_frame

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Config":
        return read_document(Path(path), cls, "settings file", toml=True, max_bytes=1_000_000)

    def to_toml(self) -> bytes:
        return msgspec.toml.encode({key: value for key, value in self.to_text().items() if value is not None})

    def to_text(self) -> dict[str, object]:
        """With each path as valid text, so that it can be saved."""
        return {key: text_name(value) if isinstance(value, str) else value for key, value in self.to_dict().items()}

    def to_dict(self) -> dict[str, object]:
        return {k: v for k, v in msgspec.structs.asdict(self).items() if k != "crop" or self.crop_is_chosen}

    def for_files(self) -> "Config":
        """For a pipeline whose threads take a frame each, which gains more than splitting a network."""
        return self.replace(threads=1)

    def replace(self, **settings: object) -> "Config":
        """A copy with these settings changed. `None` leaves a setting as it is."""
        changes = {name: _plain(value) for name, value in settings.items() if value is not None}
        try:
            return msgspec.convert(self.to_dict() | changes, Config, strict=False)
        except msgspec.ValidationError as error:
            raise InputError(f"not a valid setting: {error}") from None


def _plain(value: object) -> object:
    """Paths and NumPy numbers as the built-in types that a settings file would give."""
    if isinstance(value, (list, tuple, np.ndarray)):
        return [_plain(item) for item in value]
    if isinstance(value, _Implied):
        return ""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        return int(value) if isinstance(value, numbers.Integral) else float(value)
    return value
