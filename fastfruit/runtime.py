"""The loop from a source, through a pipeline, to the outputs."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from typing import Protocol

from fastfruit.errors import Faults, FrameError
from fastfruit.frame import Frame
from fastfruit.fruit import Result
from fastfruit.pipeline import Pipeline

PATIENCE_FRAMES = 100  # a source that starts with this many unusable frames is the wrong kind


class Output(Protocol):
    def write(self, frame: Frame, result: Result) -> None: ...

    def close(self) -> None: ...


def run(frames: Iterable[Frame], pipeline: Pipeline, outputs: Sequence[Output], skip: Callable[[str], None]) -> None:
    """`skip` hears of each frame that the method cannot use. The outputs are closed, also after an error."""
    faults = Faults(skip)
    with ExitStack() as stack:
        for output in reversed(outputs):
            stack.callback(output.close)
        for frame in frames:
            try:
                result = pipeline.process(frame)
            except FrameError as error:
                faults.add(f"{frame.name}: {error}")
                if len(faults.held) >= PATIENCE_FRAMES:
                    break
                continue
            faults.worked()
            for output in outputs:
                output.write(frame, result)
        faults.raise_held()
