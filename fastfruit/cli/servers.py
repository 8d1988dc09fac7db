"""Wires `--view` and `--serve` into a run."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from fastfruit.config import Config
from fastfruit.errors import warn
from fastfruit.outputs.web.board import Board, Watched
from fastfruit.outputs.web.poses import SentPoses
from fastfruit.robot import Picker, postprocessors_for
from fastfruit.runtime import Output, Postprocessor
from fastfruit.sources import Source


class Servers:
    """An address of None leaves that server out. aiohttp takes a while to load, so only a server does that."""

    def __init__(
        self, config: Config, view_address: str | None, serve_address: str | None, token_file: Path | None
    ) -> None:
        self._config, self._view_address, self._serve_address = config, view_address, serve_address
        self._wanted, self._serving = (view_address, serve_address) != (None, None), serve_address is not None
        self.board, self._token = Board(), ""
        self._poses: dict[str, SentPoses] = {}
        if self._serving:
            from fastfruit.outputs.web.access import read_token

            self._token = read_token(token_file)

    def watching(self, sources: Sequence[Source]) -> list[Source]:
        return [Watched(source, self._config.fps) if self._wanted else source for source in sources]

    def postprocessors(self, source: Source, method: str, rate_hz: float) -> Sequence[Postprocessor]:
        """Adds a job on one of the sources that `watching` gave."""
        job = (
            self.board.add(source, self._config.replace(method=method), rate_hz)
            if isinstance(source, Watched)
            else None
        )
        if job is None or not self._serving:
            return postprocessors_for(self._config, sequence=source.sequence)
        return self._poses.setdefault(source.name, SentPoses(job.source, self._config)).postprocessors()

    def open(self, stack: ExitStack, pickers: Mapping[tuple[str, str], Picker | None]) -> list[Output]:
        """When the stack closes, their clients hear how the run ended."""
        if self._view_address is not None:
            from fastfruit.outputs.web.view import LiveView

            warn(f"the view is at {stack.enter_context(LiveView(self.board, self._view_address)).url}")
        if self._serve_address is not None:
            from fastfruit.outputs.web.api import Api

            api = stack.enter_context(Api(self.board, self._serve_address, self._poses, pickers, self._token))
            warn(f"results are served at {api.url}")
        return [self.board] if self._wanted else []
