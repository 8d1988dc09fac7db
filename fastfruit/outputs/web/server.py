"""An HTTP server on a thread of its own."""

import asyncio
import ipaddress
import logging
import socket
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import suppress
from types import TracebackType
from typing import TypeVar
from urllib.parse import urlsplit

import msgspec
from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler

from fastfruit.errors import InputError
from fastfruit.outputs.web.board import Board

_Self = TypeVar("_Self", bound="Server")
MAX_REQUEST_BYTES = 1_000_000
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
# A client that talks nonsense, or hangs up, is no cause for a traceback.
_LOG = logging.getLogger("aiohttp.server.fastfruit")
_LOG.addFilter(lambda log: not (log.exc_info and isinstance(log.exc_info[1], (HttpProcessingError, ConnectionError))))


class Refusal(InputError):
    """A request that is not served. The client gets the status and the message."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Server(ABC):
    """Listens at once, and answers while it is entered. `address` is HOST:PORT, HOST or :PORT; port 0 is a free one."""

    def __init__(self, board: Board, address: str, default_port: int, flag: str) -> None:
        try:
            parts = urlsplit(f"//{address}")
            if parts.path or parts.query or (parts.hostname or "").isdigit():  # the system takes 8470 for an address
                raise ValueError("it is not HOST:PORT or :PORT")
            self._host, port = parts.hostname or "127.0.0.1", default_port if parts.port is None else parts.port
            family = socket.AF_INET6 if ":" in self._host else socket.AF_INET
            self._listener = socket.create_server((self._host, port), family=family)
        except (OSError, ValueError, TypeError) as error:
            raise InputError(f"cannot listen on {address} ({error}); choose another {flag}") from None
        self.url = f"http://{f'[{self._host}]' if ':' in self._host else self._host}:{self._listener.getsockname()[1]}/"
        self._board, self._changed = board, asyncio.Event()

    def __enter__(self: _Self) -> _Self:
        app = web.Application(middlewares=[self._guard], client_max_size=MAX_REQUEST_BYTES)
        app.add_routes(self._routes())
        self._runner = web.AppRunner(app, access_log=None, logger=_LOG, shutdown_timeout=0.1)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="fastfruit-web", daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, _: object, error: BaseException | None, __: TracebackType | None) -> None:
        """Clients are told how the run ended before they lose the connection."""
        if isinstance(error, Exception):
            self._board.end("failed", str(error) if isinstance(error, (InputError, OSError)) else repr(error))
        self._board.end("stopped" if error else "ended")
        asyncio.run_coroutine_threadsafe(self._stop(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    @abstractmethod
    def _routes(self) -> Iterable[web.RouteDef]: ...

    @abstractmethod
    def _admit(self, request: web.Request) -> None:
        """Raises a `Refusal`."""

    async def _start(self) -> None:
        await self._runner.setup()
        await web.SockSite(self._runner, self._listener).start()

    async def _stop(self) -> None:
        self._wake()
        await self._runner.cleanup()

    def _wake(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    async def _sleep(self, seconds: float) -> None:
        """Or until `_wake`."""
        with suppress(asyncio.TimeoutError):
            await asyncio.wait_for(self._changed.wait(), seconds)

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            self._admit(request)
            response = await handler(request)
        except InputError as error:
            response = json_response(error_message(error), error.status if isinstance(error, Refusal) else 400)
        except web.HTTPError as error:
            response = json_response(error_message(error), error.status)
        if not response.prepared:
            response.headers.update(_HEADERS)
        return response


def json_response(message: object, status: int = 200) -> web.Response:
    return web.Response(status=status, body=msgspec.json.encode(message) + b"\n", content_type="application/json")


def error_message(error: Exception) -> dict[str, object]:
    return {"type": "error", "error": str(error)}


def host_of(request: web.Request) -> str:
    """The name by which the client knows us."""
    try:
        return urlsplit(f"//{request.headers.get('Host', '')}").hostname or ""
    except ValueError:
        return ""


def is_literal(host: str) -> bool:
    """Another site can point a name of its own at our address (DNS rebinding), but it cannot own one of these."""
    try:
        return host == "localhost" or bool(ipaddress.ip_address(host))
    except ValueError:
        return False
