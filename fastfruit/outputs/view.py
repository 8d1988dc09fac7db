"""A read-only page with the newest frame. Nothing is drawn or encoded until a browser asks."""

import asyncio
import ipaddress
import socket
import threading
import time
from collections.abc import Awaitable, Callable
from importlib import resources
from urllib.parse import urlsplit

import cv2
import msgspec
import numpy as np
from aiohttp import web

from fastfruit.arrays import Array
from fastfruit.camera.depth import is_valid
from fastfruit.errors import InputError
from fastfruit.frame import Frame
from fastfruit.outputs.drawing import annotate
from fastfruit.result import Result

WIDTH_PX = 960
DEPTH_RANGE_M = (0.2, 2.5)
MIN_INTERVAL_S = 0.09  # between two drawings of one picture, however many people watch
_FILES = {
    "/": ("view.html", "text/html"),
    "/view.js": ("view.js", "text/javascript"),
    "/view.css": ("view.css", "text/css"),
}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class LiveView:
    """`address` is HOST:PORT, HOST or :PORT. Port 0 takes a free one."""

    def __init__(self, address: str) -> None:
        try:
            parts = urlsplit(f"//{address}")
            self._host, port = parts.hostname or "127.0.0.1", 8470 if parts.port is None else parts.port
            listener = socket.create_server(
                (self._host, port), family=socket.AF_INET6 if ":" in self._host else socket.AF_INET
            )
        except (OSError, ValueError) as error:
            raise InputError(f"the view cannot listen on {address} ({error}); choose another --view-address") from None
        self.url = f"http://{f'[{self._host}]' if ':' in self._host else self._host}:{listener.getsockname()[1]}/"
        self._latest: dict[str, tuple[Frame, Result, float]] = {}
        self._drawn: dict[tuple[str, str], tuple[float, bytes]] = {}
        app = web.Application(middlewares=[self._guard])
        app.add_routes([web.get(path, self._file) for path in _FILES])
        app.add_routes([web.get("/state.json", self._state), web.get("/{kind:color|depth}.jpg", self._picture)])
        self._loop, self._runner = asyncio.new_event_loop(), web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        self._thread = threading.Thread(target=self._loop.run_forever, name="fastfruit-view", daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._serve(listener), self._loop).result()

    def write(self, frame: Frame, result: Result) -> None:
        self._latest[f"{result.source} ({result.method})"] = frame, result, time.monotonic()

    def close(self) -> None:
        if not self._loop.is_closed():
            asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    async def _serve(self, listener: socket.socket) -> None:
        await self._runner.setup()
        await web.SockSite(self._runner, listener).start()

    @web.middleware
    async def _guard(
        self, request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
    ) -> web.StreamResponse:
        """Another site can point a name of its own at this address, but cannot make the browser send one of ours."""
        if not self._is_own(request.headers.get("Host", "")):
            return web.Response(status=421, text="Open this page by the board's address or its own host name.")
        response = await handler(request)
        response.headers.update(_HEADERS)
        return response

    def _is_own(self, host: str) -> bool:
        try:
            name, own = urlsplit(f"//{host}").hostname or "", socket.gethostname().lower()
            return name in ("localhost", self._host, own, f"{own}.local") or bool(ipaddress.ip_address(name))
        except ValueError:
            return False

    async def _file(self, request: web.Request) -> web.Response:
        name, kind = _FILES[request.path]
        return web.Response(
            body=(resources.files("fastfruit.outputs") / name).read_bytes(), content_type=kind, charset="utf-8"
        )

    def _chosen(self, request: web.Request) -> str | None:
        return request.query["job"] if request.query.get("job") in self._latest else next(iter(self._latest), None)

    async def _state(self, request: web.Request) -> web.Response:
        state: dict[str, object] = {"jobs": list(self._latest), "result": None}
        if job := self._chosen(request):
            _, result, written = self._latest[job]
            state |= {"result": result.to_dict(), "silent_ms": 1000 * (time.monotonic() - written)}
        return web.Response(body=msgspec.json.encode(state), content_type="application/json")

    async def _picture(self, request: web.Request) -> web.Response:
        if (job := self._chosen(request)) is None:
            return web.Response(status=204)
        key, (frame, result, _) = (job, request.match_info["kind"]), self._latest[job]
        if key not in self._drawn or time.monotonic() > self._drawn[key][0] + MIN_INTERVAL_S:
            picture = _depth_picture(frame) if key[1] == "depth" else _shrunk(annotate(frame.color, result), WIDTH_PX)
            self._drawn[key] = (
                time.monotonic(),
                cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes(),
            )
        return web.Response(body=self._drawn[key][1], content_type="image/jpeg")


def _shrunk(picture: Array, width_px: int, interpolation: int = cv2.INTER_LINEAR) -> Array:
    scale = min(1, width_px / max(picture.shape))
    size = max(1, round(picture.shape[1] * scale)), max(1, round(picture.shape[0] * scale))
    return cv2.resize(picture, size, interpolation=interpolation)


def _depth_picture(frame: Frame) -> Array:
    """Near is red, far is blue, and no depth is black."""
    depth = np.zeros(frame.color.shape[:2], np.uint8) if frame.depth is None else frame.depth
    step = max(1, round(2 * max(depth.shape) / WIDTH_PX))
    valid = is_valid(sparse := depth[::step, ::step])
    depth_m = np.where(valid, sparse, 0) * np.float32(frame.depth_unit_m)
    levels = np.interp(depth_m, DEPTH_RANGE_M, (255, 20)).astype(np.uint8)
    return np.asarray(cv2.applyColorMap(levels, cv2.COLORMAP_TURBO) * valid[..., None])
