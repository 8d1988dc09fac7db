"""Recordings: our own MCAP files, and ROS 1 and ROS 2 bags."""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

from fastfruit.camera.calibration import Calibration
from fastfruit.config import Config
from fastfruit.errors import Faults, FrameError, InputError, warn_once
from fastfruit.formats.documents import text_name
from fastfruit.frame import Frame
from fastfruit.ros.assembler import TF_TOPICS, Assembler, Bundle
from fastfruit.ros.bag_files import METADATA, Bag, is_bag, several_recordings
from fastfruit.ros.recorder import RECORDING_VERSION, UNIT_NOTE, VERSION_NOTE
from fastfruit.ros.topics import choose_topics
from fastfruit.sources.source import Source

__all__ = ["BagSource", "is_bag"]

PATIENCE = 30  # frames by which one topic may run ahead of another
GIVE_UP_AFTER = 90  # frames at the start without usable depth


class BagSource(Source):
    def __init__(self, path: Path, config: Config, calibration: Calibration | None) -> None:
        self._path = path = path.parent if path.name == METADATA else path
        try:
            with ExitStack() as stack:
                self._bag = bag = stack.enter_context(closing(Bag(path)))
                topics = choose_topics(bag.types, config.topics, bag.peek)
                version = bag.notes.get(topics.color, {}).get(VERSION_NOTE)
                if version not in (None, RECORDING_VERSION):
                    raise InputError("a later fastfruit made this recording; upgrade")
                if version and len(bag.parts) > 1:  # ours are never split
                    raise several_recordings(bag.parts)
                stack.pop_all()
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        self._is_own = bool(version)
        self._assembler = Assembler(topics, calibration, config, 0 if version else PATIENCE)
        super().__init__(text_name(path.resolve().name), bag.counts.get(topics.color))

    def __iter__(self) -> Iterator[Frame]:
        faults, stem = Faults(self.skip), text_name(self._path.resolve().stem)
        unit = self._bag.notes.get(self._assembler.topics.depth or "", {}).get(UNIT_NOTE)
        for bundle in self._checked(self._bundles()):
            if not self.wanted(bundle.index, bundle.stamp_ns):
                continue
            try:
                frame = bundle.frame(float(unit) if unit else None)
            except FrameError as error:
                faults.add(f"{self._path}, frame {bundle.index}: {error}")
            else:
                faults.worked()
                yield replace(frame, name=f"{stem}-{bundle.index:06d}", source=self.name)
        faults.raise_held()

    def _bundles(self) -> Iterator[Bundle]:
        assembler, count = self._assembler, 0
        gaps: list[int] = []  # the number of colour images before each damaged stretch

        def note_gap() -> None:
            if assembler.count not in gaps[-1:]:
                gaps.append(assembler.count)

        topics = {*assembler.topics.names, *TF_TOPICS}
        for topic, message in self._bag.messages(topics, by_time=not self._is_own, on_damage=note_gap):
            assembler.add(topic, message)
            for bundle in assembler.ready():
                count += 1
                yield bundle
            # Each is reported as it is passed, unless the whole recording may yet prove unusable.
            while count and gaps and gaps[0] < count:
                self.skip(f"{self._path}: a damaged part after {gaps.pop(0)} frames; those after it were read")
        # The last colour image of a file that was cut off may have lost its depth.
        cut = assembler.count in gaps
        rest = [bundle for bundle in assembler.ready(finished=True) if not (cut and bundle.fault)]
        yield from rest
        if not count + len(rest):
            raise InputError(f"{self._path}: the recording holds no whole frame")
        for gap in gaps:
            self.skip(f"{self._path}: the recording is cut off or damaged after {min(gap, count + len(rest))} frames")
        for reason in self._bag.lost:
            self.skip(f"{self._path}: {reason}")

    def _checked(self, bundles: Iterator[Bundle]) -> Iterator[Bundle]:
        """A frame without depth is still a frame. If none has any, the recording has one fault."""
        held: list[Bundle] | None = []
        for bundle in bundles:
            if held is not None and bundle.fault:
                held.append(bundle)
                if len(held) >= GIVE_UP_AFTER:
                    break
                continue
            for ready in (*(held or []), bundle):
                if ready.fault:
                    warn_once(f"{self._path}: some frames have no depth that pairs with them")
                yield ready
            held = None
        if held:
            raise InputError(f"{self._path}: {held[-1].fault}")

    def close(self) -> None:
        self._bag.close()
