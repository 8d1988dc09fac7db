"""What a survey keeps of each pass. A finished pass is stored in this form, and never computed again."""

from datetime import date
from importlib import metadata
from typing import Literal

import msgspec

from fastfruit.formats.exif import Taken

VERSION = metadata.version("fastfruit")
PASS_FILE = "pass.json"
BEYOND, UNRANGED, DOUBTFUL = "beyond the range", "without any depth", "doubtful"  # why a fruit is left out
Ignored = Literal["", "poses", "depth"]  # without its depth, a pass is without its poses too


class CountedFruit(msgspec.Struct):
    id: int
    label: str
    position_m: tuple[float, float, float] | None
    along_m: float | None  # from the start of the drive
    diameter_mm: float | None
    diameter_sd_mm: float | None
    length_mm: float | None
    views: int  # the frames in which it was seen
    visible: float  # the most of it that was in sight
    first_frame: int
    picture: str  # the numbered image that shows it best
    hue_deg: float | None = None
    blush: float | None = None
    photo: int | None = None  # the index of that image's own file


class Photo(msgspec.Struct):
    file: str
    taken: Taken
    ids: list[int] | None  # of the fruit in it; None if it could not be read


class Fault(msgspec.Struct):
    check: str
    message: str  # the cause and the remedy
    frames: int


class Thumbnail(msgspec.Struct):
    id: int
    jpeg: bytes


class Quality(msgspec.Struct):
    """Shares of the frames that were looked at."""

    blurred: float
    overexposed: float
    underexposed: float
    little_depth: float


class Pass(msgspec.Struct, kw_only=True):
    version: Literal[1] = 1
    counted_by: str = "0.1.0"  # the version of fastfruit
    frames: int
    tracked: bool  # False for loose photos
    has_depth: bool
    position_frame: str  # the robot's, or empty for the first image's optical frame
    length_m: float | None
    fruits: list[CountedFruit]
    left_out: dict[str, int]  # by reason
    lost_frames: int  # in which the camera's motion could not be told
    restarts: int  # of the tracker
    quality: Quality
    skipped: list[str]
    pictures: list[str]
    thumbnails: list[Thumbnail]

    # A pass of fastfruit 0.1.0 has none of these.
    row: str = ""
    day: date | None = None  # by its first stamp or its earliest photo
    stretch_m: tuple[float, float] | None = None  # the ends of the row that it saw, as `along_m` has them
    ground_seen: bool = False
    fallen: list[CountedFruit] = []  # their ids follow the others'
    photos: list[Photo] = []
    faults: list[Fault] = []
    ignored: Ignored = ""  # because of those faults
    unposed_frames: int = 0  # for which a pose was expected
    no_pose: str = ""  # why the last of them had none

    def with_fallen(self) -> "Pass":
        """For a crop that grows on the ground."""
        return msgspec.structs.replace(self, fruits=self.fruits + self.fallen, fallen=[])
