"""Counts one source. What turns out to mislead the tracker is taken away, and the source is counted again."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from fastfruit.checks.findings import POSE
from fastfruit.config import Config
from fastfruit.frame import Frame
from fastfruit.pipeline import Pipeline
from fastfruit.robot import postprocessors_for
from fastfruit.runtime import Runtime
from fastfruit.sources import Source, open_source
from fastfruit.sources.photos import photo_files
from fastfruit.sources.pictures import PictureSource
from fastfruit.survey.census import Census
from fastfruit.survey.overlap import may_be_a_drive
from fastfruit.survey.records import Ignored, Pass
from fastfruit.tracking.tracker import Tracker

# Of the frames. A check needs some frames to notice a mistake, and those have done their harm by then.
WRONG_POSES, WRONG_DEPTH = 0.05, 0.5


def count_source(path: Path, config: Config, max_range_m: float, folder: Path) -> Pass:
    """The numbered images go into `folder`."""
    config = config.replace(realtime=False, gripper_radius_mm=0, workspace_m=())
    pipeline = Pipeline(config.for_files())

    def count(*, tracked: bool, ignored: Ignored = "") -> Pass:
        for picture in folder.iterdir():
            picture.unlink()
        own = config.replace(base_frame="", trajectory="", base_from_camera=(), flange_from_camera=())
        with open_source(path, own := own if ignored else config) as source:
            postprocessors = postprocessors_for(own.replace(track=tracked), sequence=tracked)
            tracker = next((step for step in postprocessors if isinstance(step, Tracker)), None)
            census, runtime = Census(tracker, folder, max_range_m, photo_files(source)), Runtime(config.threads)
            runtime.add(_Ignoring(source, ignored) if ignored else source, pipeline, *postprocessors, census)
            runtime.run([census])
        if any(
            "MemoryError" in reason for reason in source.skipped
        ):  # those frames are whole, and another run has them
            raise MemoryError
        return census.finish(source.skipped)

    with open_source(path, config) as source:
        is_folder = isinstance(source, PictureSource)
        tracked = not isinstance(source, PictureSource) or may_be_a_drive(source)
    found = count(tracked=tracked)
    if is_folder and tracked and 2 * (found.lost_frames + found.restarts) >= max(found.frames - 1, 1):
        found = count(tracked=False)
    elif found.tracked and (ignored := _misleading(found)):
        found = structs.replace(count(tracked=True, ignored=ignored), faults=found.faults, ignored=ignored)
    if config.base_frame and (found.ignored or found.unposed_frames == found.frames):
        for fruit in found.fruits + found.fallen:  # they are not in the frame that was asked for
            fruit.position_m = None
        found.position_frame = config.base_frame
    return found


def _misleading(found: Pass) -> Ignored:
    if sum(fault.frames for fault in found.faults if fault.check != POSE) > WRONG_DEPTH * found.frames:
        return "depth"
    return (
        "poses"
        if any(fault.check == POSE and fault.frames > WRONG_POSES * found.frames for fault in found.faults)
        else ""
    )


class _Ignoring(Source):
    """Another source's frames, without their poses, or without their depth too."""

    def __init__(self, source: Source, ignored: Ignored) -> None:
        super().__init__(source.name, source.frame_count)
        self._source, self._ignored, self.skipped = source, ignored, source.skipped

    def __iter__(self) -> Iterator[Frame]:
        for frame in self._source:
            yield replace(frame, base_from_camera=None, depth=None if self._ignored == "depth" else frame.depth)
