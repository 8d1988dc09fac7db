"""The loop from a source, through a pipeline, to the outputs."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from typing import Protocol

from fastfruit.frame import Frame
from fastfruit.fruit import Result
from fastfruit.pipeline import Pipeline


class Output(Protocol):
    def write(self, frame: Frame, result: Result) -> None: ...

    def close(self) -> None: ...


def run(frames: Iterable[Frame], pipeline: Pipeline, outputs: Sequence[Output]) -> None:
    """Closes the outputs in their order, also after an error."""
    with ExitStack() as stack:
        for output in reversed(outputs):
            stack.callback(output.close)
        for frame in frames:
            result = pipeline.process(frame)
            for output in outputs:
                output.write(frame, result)
