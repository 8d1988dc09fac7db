"""Recordings: our own MCAP files, and ROS 1 and ROS 2 bags."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from fastfruit.camera.calibration import Calibration
from fastfruit.config import Config
from fastfruit.errors import Faults, FrameError, InputError, warn_once
from fastfruit.frame import Frame
from fastfruit.ros.assembler import TF_TOPICS, Assembler, Bundle
from fastfruit.ros.bag_files import BagFile, McapFile, RosBag
from fastfruit.ros.recorder import RECORDING_VERSION, UNIT_NOTE, VERSION_NOTE
from fastfruit.ros.topics import choose_topics
from fastfruit.sources.source import Source, text_name

PATIENCE = 30  # frames by which one topic may run ahead of another
GIVE_UP_AFTER = 90  # frames at the start without usable depth


def is_bag(path: Path) -> bool:
    return (path / "metadata.yaml").is_file() if path.is_dir() else path.suffix.lower() in (".mcap", ".bag", ".db3")


class BagSource(Source):
    def __init__(self, path: Path, config: Config, calibration: Calibration | None) -> None:
        self._path = path
        try:
            self._file: BagFile = McapFile(path) if path.is_file() and path.suffix.lower() == ".mcap" else RosBag(path)
        except InputError:
            raise
        except Exception as error:  # each parser has its own
            raise InputError(f"{path}: the recording is empty or damaged ({error}); copy it again") from None
        try:
            topics = choose_topics(self._file.types, config.topics)
            version = self._file.notes.get(topics.color, {}).get(VERSION_NOTE)
            if version not in (None, RECORDING_VERSION):
                raise InputError("a later fastfruit made this recording; upgrade")
        except InputError as error:
            self._file.close()
            raise InputError(f"{path}: {error}") from None
        self._assembler = Assembler(topics, calibration, config.tf_frame, 0 if version else PATIENCE)
        super().__init__(text_name(path.resolve().name), self._file.counts.get(topics.color))

    def __iter__(self) -> Iterator[Frame]:
        faults, stem = Faults(self.skip), text_name(self._path.resolve().stem)
        unit = self._file.notes.get(self._assembler.topics.depth or "", {}).get(UNIT_NOTE)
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
        assembler, count, cut = self._assembler, 0, False
        messages = self._file.messages({*filter(None, assembler.topics), *TF_TOPICS})
        while True:
            try:
                topic, message = next(messages)
            except StopIteration:
                break
            except Exception:  # each parser has its own
                cut = True
                break
            assembler.add(topic, message)
            for bundle in assembler.ready():
                count += 1
                yield bundle
        # The last colour image of a file that was cut off may have lost its depth.
        rest = [bundle for bundle in assembler.ready(finished=True) if not (cut and bundle.fault)]
        yield from rest
        if not count + len(rest):
            raise InputError(f"{self._path}: the recording holds no whole frame")
        if cut:
            self.skip(f"{self._path}: the recording is cut off or damaged after {count + len(rest)} frames")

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
        self._file.close()
