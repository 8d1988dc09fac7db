"""The frames of a labelled set."""

from functools import cache, partial

from fastfruit.camera.calibration import Calibration
from fastfruit.formats.documents import text_name
from fastfruit.formats.labels import LabelledSet, Picture
from fastfruit.frame import Frame
from fastfruit.sources.pictures import PictureFolder


class LabelledFrames:
    """An image that lies in a set comes with its depth."""

    def __init__(self, labelled: LabelledSet, calibration: Calibration | None = None) -> None:
        self._root = labelled.folder
        self._open = cache(partial(PictureFolder, calibration=calibration))

    def read(self, picture: Picture) -> Frame:
        path = self._root / picture.file_name
        frame = self._open(path.parent).read(path, 0, text_name(self._root.name))
        picture.check_size(path, frame.color.shape[1], frame.color.shape[0])
        return frame
