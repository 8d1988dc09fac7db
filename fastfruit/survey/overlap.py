"""Whether a folder's images are the frames of one drive. Their content tells, and not the folder's name."""

from contextlib import suppress

import numpy as np

from fastfruit.camera.model import Camera
from fastfruit.errors import InputError
from fastfruit.formats.exif import read_taken
from fastfruit.measure.motion import Snapshot, estimate_motion
from fastfruit.sources.photos import photo_files
from fastfruit.sources.pictures import PictureSource

PAIRS = 9  # of neighbouring images that are tried
MIN_FOLLOWED = 1 / 3  # of them; the tracker has the last word


def may_be_a_drive(source: PictureSource) -> bool:
    """Uses the source up. Images from a camera that never moves are one drive only in a set."""
    files = photo_files(source)
    firsts = {*np.linspace(0, max(len(files) - 2, 0), PAIRS).astype(int).tolist()}
    source.wanted = lambda index, _: index in firsts or index - 1 in firsts
    source.skip = lambda reason: None  # type: ignore[method-assign]  # the count names them
    snapshots, followed, moves = dict[int, Snapshot](), 0, False
    with suppress(InputError):
        for frame in source:
            if frame.depth is not None:
                return source.is_set
            now, before = snapshots.setdefault(frame.index, Snapshot.of(frame)), snapshots.get(frame.index - 1)
            if frame.index - 1 not in firsts or before is None or before.gray.shape != now.gray.shape:
                continue
            if read_taken(files[frame.index - 1]).day != read_taken(files[frame.index]).day:
                continue
            height, width = frame.color.shape[:2]
            camera = frame.camera or Camera(width, height, max(width, 2), max(width, 2), width / 2, height / 2)
            if motion := estimate_motion(before, now, camera, 1.0, np.eye(4), np.zeros((0, 2))):
                followed, moves = followed + 1, moves or not np.array_equal(motion.now_from_before, np.eye(4))
    return followed >= MIN_FOLLOWED * len(firsts) and (moves or source.is_set)
