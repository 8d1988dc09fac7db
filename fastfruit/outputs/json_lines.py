"""One JSON object for each frame."""

from typing import BinaryIO

import msgspec

from fastfruit.frame import Frame
from fastfruit.result import Result


class JsonLines:
    """Flushes each line as it is ready. The stream stays its owner's to close."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream

    def write(self, frame: Frame, result: Result) -> None:
        self._stream.write(msgspec.json.encode(result.to_dict()) + b"\n")
        self._stream.flush()

    def close(self) -> None:
        pass
