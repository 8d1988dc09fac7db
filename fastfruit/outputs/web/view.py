"""A read-only page with the newest frame. Nothing is encoded until a browser asks."""

import asyncio
import gzip
import socket
import time
from collections.abc import Iterable
from importlib import resources
from typing import NamedTuple

import msgspec
from aiohttp import web

from fastfruit.outputs.web.board import Board, Entry, Job
from fastfruit.outputs.web.pictures import approach_px, color_jpeg, depth_jpeg
from fastfruit.outputs.web.server import Refusal, Server, host_of, is_literal, json_response

PORT = 8470
SIDES_PX = {"0": 320, "1": 480, "2": 680, "3": 960}  # by the detail that the page asks for; each doubles the bytes
MIN_INTERVAL_S = 0.09  # between two encodings of one job at one size, however many people watch
STATUS_INTERVAL_S = 0.4
LINGER_S = 0.4  # after the run, for an open page to fetch the last frame and hear how it ended
_FILES = {
    "/": ("view.html", "text/html"),
    "/view.css": ("view.css", "text/css"),
    **{f"/{name}.js": (f"{name}.js", "text/javascript") for name in ("view", "alarms", "elements", "overlay", "table")},
}


class _Encoded(NamedTuple):
    sequence: int
    captured_s: float
    encoded_s: float
    body: bytes


class LiveView(Server):
    def __init__(self, board: Board, address: str) -> None:
        super().__init__(board, address, PORT, "--view-address")
        self._encoded: dict[tuple[Job, int], _Encoded] = {}
        self._watched_until_s = 0.0

    def _routes(self) -> Iterable[web.RouteDef]:
        files = [web.get(path, self._file) for path in _FILES]
        return [*files, web.get("/status.json", self._status), web.get("/frame.json", self._frame)]

    def _admit(self, request: web.Request) -> None:
        host, own = host_of(request), socket.gethostname().lower()
        if not (is_literal(host) or host in (self._host, own, f"{own}.local")):
            raise Refusal(421, "open this page by the board's address or its own host name")

    async def _stop(self) -> None:
        self._wake()
        await asyncio.sleep(LINGER_S * (time.monotonic() < self._watched_until_s))
        await super()._stop()

    async def _file(self, request: web.Request) -> web.Response:
        name, kind = _FILES[request.path]
        body = (resources.files("fastfruit.outputs.web") / name).read_bytes()
        return web.Response(body=body, content_type=kind, charset="utf-8")

    async def _status(self, request: web.Request) -> web.Response:
        """A page that knows this run waits here, so that it hears of the end also while its timers sleep."""
        board, self._watched_until_s = self._board, time.monotonic() + 5 * STATUS_INTERVAL_S
        if request.query.get("run") == board.run and not board.ending:
            await self._sleep(STATUS_INTERVAL_S)
        jobs = [
            {
                "source": job.source.name,
                "method": job.method,
                **job.status()._asdict(),
                "silent_ms": round(1000 * job.silent_s),
                "patience_ms": round(1000 * job.patience_s),
                "alarms": job.newest.alarms if job.newest else (),
            }
            for job in board.jobs
        ]
        return json_response({"run": board.run, "ending": board.ending and board.ending._asdict(), "jobs": jobs})

    async def _frame(self, request: web.Request) -> web.Response:
        """The images and the result travel as one document, so that the page cannot mix two frames."""
        query = request.query
        job = next(iter(self._board.find(query.get("source"), query.get("method"))), None)
        if job is None or (entry := job.newest) is None:
            return web.Response(status=204)
        side_px = SIDES_PX.get(query.get("detail", ""), max(SIDES_PX.values()))
        last = self._encoded.get((job, side_px))
        if not last or (last.sequence != entry.sequence and time.monotonic() > last.encoded_s + MIN_INTERVAL_S):
            last = _Encoded(entry.sequence, entry.captured_s, time.monotonic(), self._document(job, entry, side_px))
            self._encoded[job, side_px] = last
        if query.get("shown") == f"{self._board.run}-{last.sequence}":
            return web.Response(status=204)
        headers = {"Content-Encoding": "gzip", "Frame-Age-Ms": f"{1000 * (time.monotonic() - last.captured_s):.0f}"}
        return web.Response(body=last.body, content_type="application/json", headers=headers)

    def _document(self, job: Job, entry: Entry, side_px: int) -> bytes:
        frame, result = entry.frame, entry.result
        document = {
            "run": self._board.run,
            "sequence": entry.sequence,
            "size": frame.color.shape[1::-1],
            "color": color_jpeg(frame, side_px),
            "depth": depth_jpeg(frame, side_px // 2),
            "alarms": entry.alarms,
            "picking": result.picks is not None,
            "result": entry.json,
            "approaches": [one.pick and approach_px(frame, result, one.pick, job.config) for one in result.fruits],
        }
        return gzip.compress(msgspec.json.encode(document), 1)  # this also undoes the growth of base64
