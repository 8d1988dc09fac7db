"""`--serve`: results out, and poses and marks in, as JSON over HTTP and WebSocket."""

import asyncio
import ipaddress
import math
import time
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from typing import Annotated, Any

import msgspec
import numpy as np
from aiohttp import WSCloseCode, WSMsgType, web
from aiohttp.typedefs import Handler

from fastfruit.errors import InputError
from fastfruit.outputs.web.access import MAKE_TOKEN, TOKEN_VARIABLE, admit
from fastfruit.outputs.web.board import Board, Entry, Job
from fastfruit.outputs.web.poses import SentPose, SentPoses, clock_of
from fastfruit.outputs.web.server import MAX_REQUEST_BYTES, Refusal, Server, error_message, json_response
from fastfruit.result import Result
from fastfruit.robot import Picker

PORT = 8471
WAITING_REQUESTS = 16  # of one WebSocket; more are left unread until these are answered
Message = dict[str, Any]


class AskResult(msgspec.Struct, forbid_unknown_fields=True, tag="result"):
    after: int = 0  # a sequence
    max_age_ms: Annotated[float, msgspec.Meta(gt=0)] = math.inf


class AskObstacles(AskResult, tag="obstacles"):
    without: int | None = None  # a track id; by default that of rank 1


class AskClock(msgspec.Struct, forbid_unknown_fields=True, tag="clock"):
    pass


class Mark(msgspec.Struct, forbid_unknown_fields=True, tag="mark"):
    track_id: int
    outcome: str
    run: str | None = None


class _Options(msgspec.Struct, forbid_unknown_fields=True):
    push: bool = True


Ask = AskResult | AskObstacles | AskClock | Mark


class Api(Server):
    """`poses` are by the source's name, and `pickers` by that and the method."""

    def __init__(
        self,
        board: Board,
        address: str,
        poses: Mapping[str, SentPoses],
        pickers: Mapping[tuple[str, str], Picker | None],
        token: str,
    ) -> None:
        super().__init__(board, address, PORT, "--serve-address")
        if not token and not ipaddress.ip_address(self._listener.getsockname()[0]).is_loopback:
            self._listener.close()
            raise InputError(
                f"other machines can reach {address}, so it needs a token; "
                f"set {TOKEN_VARIABLE} or give --serve-token-file, and {MAKE_TOKEN}"
            )
        self._poses, self._pickers, self._token = poses, pickers, token
        self._marked_s: dict[Job, float] = {}
        self._sockets: set[web.WebSocketResponse] = set()
        self._mapper = ThreadPoolExecutor(1, "fastfruit-obstacles")  # poses must not wait for a cloud

    def _routes(self) -> Iterable[web.RouteDef]:
        asks: dict[str, type[Ask]] = {"/result": AskResult, "/obstacles": AskObstacles, "/clock": AskClock}
        return [
            web.get("/", self._jobs),
            *(web.get(path, self._handler(kind)) for path, kind in asks.items()),
            web.post("/mark", self._handler(Mark)),
            web.post("/pose", self._post_poses),
            web.get("/ws", self._socket),
        ]

    def _admit(self, request: web.Request) -> None:
        admit(request, self._token)

    async def _start(self) -> None:
        self._listen = partial(self._loop.call_soon_threadsafe, self._wake)
        self._board.listeners.append(self._listen)
        await super()._start()

    async def _stop(self) -> None:
        self._board.listeners.remove(self._listen)
        self._wake()
        await asyncio.sleep(0.05)  # those who wait are told of the end
        with suppress(asyncio.TimeoutError):  # a client may have stopped reading
            await asyncio.wait_for(asyncio.gather(*(s.close(code=WSCloseCode.GOING_AWAY) for s in self._sockets)), 0.2)
        await super()._stop()
        self._mapper.shutdown(cancel_futures=True)

    # What is asked

    def _job(self, request: web.Request, *, any_method: bool = False) -> Job:
        jobs = self._board.find(request.query.get("source"), request.query.get("method"))
        if len({job.source if any_method else job for job in jobs}) != 1:
            names = ", ".join(f"source={job.source.name}&method={job.method}" for job in self._board.jobs)
            raise Refusal(400 if jobs else 404, f"name one job in the query: {names}")
        return jobs[0]

    async def _answer(self, request: web.Request, ask: Ask) -> Message:
        job = self._job(request, any_method=isinstance(ask, AskClock))
        if isinstance(ask, AskClock):
            clock, now_ns = clock_of(job.source)
            return {"type": "clock", "clock": clock, "now_ns": now_ns}
        if isinstance(ask, Mark):
            return self._mark(job, ask)
        entry = await self._fresh(job, ask)
        if not isinstance(ask, AskObstacles):
            return self._result(job, entry)
        cloud = await self._loop.run_in_executor(self._mapper, _cloud, entry.result, ask.without) if entry else None
        return self._result(job, entry) | {"type": "obstacles", "obstacles_m": cloud}

    def _mark(self, job: Job, mark: Mark) -> Message:
        if (picker := self._pickers[job.source.name, job.method]) is None:
            raise InputError("this run has no pick targets; start it with --gripper-radius-mm")
        if mark.run not in (None, self._board.run):
            raise Refusal(409, "that track_id is of an earlier run, and means another fruit now; take a new result")
        picker.mark(mark.track_id, mark.outcome)
        self._marked_s[job] = time.monotonic()
        return {"type": "mark", "track_id": mark.track_id, "outcome": mark.outcome}

    async def _fresh(self, job: Job, ask: AskResult) -> Entry | None:
        """Waits for a result as asked. One from before the last mark could offer the marked fruit again."""
        deadline_s = time.monotonic() + job.patience_s
        # A sequence that this run has not reached is an earlier run's.
        after = ask.after if job.newest and ask.after <= job.newest.sequence else 0
        while True:
            entry, state = job.newest, job.status().state
            is_new = entry and entry.sequence > after and entry.captured_s > self._marked_s.get(job, -math.inf)
            if entry and is_new and state == "running" and entry.age_ms <= ask.max_age_ms:
                return entry
            if job.ending or (left_s := deadline_s - time.monotonic()) <= 0:
                return None
            await self._sleep(left_s)

    def _result(self, job: Job, entry: Entry | None) -> Message:
        state, cause = job.status()
        return {
            "type": "result",
            "run": self._board.run,
            "state": state,
            "cause": cause or (None if entry else "no result was new enough"),
            "sequence": entry and entry.sequence,
            "age_ms": entry and entry.age_ms,
            "sent_ns": time.time_ns(),
            "result": entry and entry.json,
        }

    # Over HTTP

    async def _jobs(self, request: web.Request) -> web.Response:
        jobs = [{"source": j.source.name, "method": j.method, "state": j.status().state} for j in self._board.jobs]
        return json_response({"type": "jobs", "run": self._board.run, "jobs": jobs})

    def _handler(self, kind: type[Ask]) -> Handler:
        async def handle(request: web.Request) -> web.Response:
            ask = _from_json(await request.read(), kind) if kind is Mark else _from_query(request, kind)
            message = await self._answer(request, ask)
            return json_response(message, 503 if message.get("result", True) is None else 200)

        return handle

    async def _post_poses(self, request: web.Request) -> web.Response:
        sent = _from_json(await request.read(), SentPose | list[SentPose])
        poses = sent if isinstance(sent, list) else [sent]
        self._poses[self._job(request, any_method=True).source.name].add(poses)
        return json_response({"type": "pose", "count": len(poses)})

    # Over WebSocket

    async def _socket(self, request: web.Request) -> web.WebSocketResponse:
        options = _from_query(request, _Options)
        job = self._job(request, any_method=not options.push)
        socket = web.WebSocketResponse(autoping=False, compress=False, timeout=0.1, max_msg_size=MAX_REQUEST_BYTES)
        await socket.prepare(request)
        self._sockets.add(socket)
        has_read, asks = asyncio.Event(), asyncio.Queue[Ask](WAITING_REQUESTS)
        tasks = [asyncio.create_task(self._reply(socket, request, asks))]
        tasks += [asyncio.create_task(self._push(socket, job, has_read))] if options.push else []
        try:
            async for message in socket:
                if message.type == WSMsgType.PING:
                    await socket.pong(message.data)
                elif message.type == WSMsgType.PONG:
                    has_read.set()
                    self._wake()
                elif message.type in (WSMsgType.TEXT, WSMsgType.BINARY):
                    try:
                        if isinstance(ask := _from_json(message.data, Ask | SentPose), SentPose):
                            self._poses[job.source.name].add([ask])
                        else:
                            await asks.put(ask)
                    except InputError as error:
                        await _send(socket, error_message(error))
        finally:
            self._sockets.remove(socket)
            for task in tasks:
                task.cancel()
        return socket

    async def _reply(self, socket: web.WebSocketResponse, request: web.Request, asks: asyncio.Queue[Ask]) -> None:
        """In order, and beside the reading: a request that waits for a result must not hold up the poses."""
        while True:
            try:
                await _send(socket, await self._answer(request, await asks.get()))
            except InputError as error:
                await _send(socket, error_message(error))

    async def _push(self, socket: web.WebSocketResponse, job: Job, has_read: asyncio.Event) -> None:
        """A ping follows each result, and the next waits for its pong. Else old results would queue up in TCP."""
        after = 0
        while True:
            entry = await self._fresh(job, AskResult(after))
            await _send(socket, self._result(job, entry))
            if job.ending and not entry:
                return
            after = entry.sequence if entry else after
            has_read.clear()
            with suppress(ConnectionError):
                await socket.ping()
            while not (has_read.is_set() or job.ending):
                await self._sleep(job.patience_s)


async def _send(socket: web.WebSocketResponse, message: Message) -> None:
    with suppress(ConnectionError):  # the reading ends next
        await socket.send_str(msgspec.json.encode(message).decode())


def _cloud(result: Result, without: int | None) -> msgspec.Raw | None:
    if without is None:
        points_m = result.obstacles_m
    elif target := next((fruit for fruit in result.fruits if fruit.track_id == without), None):
        points_m = result.obstacles_without(target)
    else:
        raise InputError(f"the newest result has no fruit with the track_id {without}")
    return None if points_m is None else msgspec.Raw(msgspec.json.encode(points_m.astype(np.float64).round(3).tolist()))


def _from_json(data: bytes | str, kind: Any) -> Any:
    with _parsing():
        return msgspec.json.decode(data, type=kind)


def _from_query(request: web.Request, kind: Any) -> Any:
    with _parsing():
        fields = {name: value for name, value in request.query.items() if name not in ("source", "method")}
        return msgspec.convert(fields, kind, strict=False)


@contextmanager
def _parsing() -> Iterator[None]:
    try:
        yield
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InputError(f"not a valid request: {error}") from None
