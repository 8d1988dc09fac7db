"""A run with its servers, in a thread or as a process, and a client for them."""

import http.client
import json
import os
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch
from urllib.parse import urlsplit

from support import exact_result, spheres_frame

from fastfruit import Config, Picker, Runtime
from fastfruit.cli import servers as wiring
from fastfruit.sources import Source

APPLES_M = [(-0.15, 0.05, 0.8), (0.1, -0.05, 0.6), (0.25, 0.15, 0.9)]  # the second is the nearest
FRAME = spheres_frame(APPLES_M)
LOOKING_ALONG_X = (0.1, 0, 0.5, -0.5, 0.5, -0.5, 0.5)
ROBOT = {"base_frame": "base", "gripper_radius_mm": 20, "workspace_m": (0, -1, 0, 2, 1, 1)}


class Camera(Source):
    """Gives `frame` at a rate, as `change` leaves it. Either may be replaced meanwhile; None gives nothing."""

    live = True

    def __init__(self, name="camera", frame=FRAME, fps=20, change=lambda frame: frame):
        super().__init__(name, None)
        self.frame, self.fps, self.change, self.index, self.done = frame, fps, change, 0, threading.Event()

    def __iter__(self):
        while not self.done.wait(self.index and 1 / self.fps):
            self.index += 1
            if frame := self.frame:
                times = {"stamp_ns": time.time_ns(), "captured_ns": time.monotonic_ns()}
                yield self.change(replace(frame, index=self.index, source=self.name, **times))

    def interrupt(self):
        self.done.set()


class Method:
    """A pipeline that gives one result for every frame, after it has called `before`."""

    device = "cpu"

    def __init__(self, name="fused", result=None):
        self.config, self.result = Config(method=name, threads=1), result or exact_result(FRAME, APPLES_M)
        self.before = lambda frame: None

    def process(self, frame):
        self.before(frame)
        own = {"source": frame.source, "frame": frame.index, "stamp_ns": frame.stamp_ns}
        return replace(self.result, method=self.config.method, depth_valid=frame.depth_valid, **own)


@contextmanager
def running(*cameras, methods=None, view=None, serve=None, token_file=None, **settings):
    """Yields the servers' URLs, as `view` and `serve`, and their `board`."""
    servers, runtime = wiring.Servers(Config().replace(**settings), view, serve, token_file), Runtime(4)
    pickers, said = {}, []
    for source in servers.watching(cameras or [Camera()]):
        for method in methods or [Method()]:
            steps = servers.postprocessors(source, method.config.method, 0)
            runtime.add(source, method, *steps)
            pickers[source.name, method.config.method] = next((s for s in steps if isinstance(s, Picker)), None)
    with ExitStack() as stack, patch.object(wiring, "warn", said.append), patch("fastfruit.runtime.warm_up"):
        thread = threading.Thread(target=runtime.run, args=(servers.open(stack, pickers), servers.board.start))
        thread.start()
        try:
            yield SimpleNamespace(view=said[0].split()[-1], serve=said[-1].split()[-1], board=servers.board)
        finally:
            runtime.stop()
            thread.join()


@contextmanager
def launched(*arguments, cwd=None, program=("-m", "fastfruit")):
    """`fastfruit run` as a process, with the `urls` that it announces."""
    paths = os.pathsep.join([str(Path(__file__).parent), os.environ.get("PYTHONPATH", "")])
    command, environment = [sys.executable, *program, "run", *map(str, arguments)], os.environ | {"PYTHONPATH": paths}
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=cwd, env=environment, text=True, **pipes) as process:
        try:
            process.urls = [process.stderr.readline().split()[-1] for flag in ("--view", "--serve") if flag in command]
            yield process
        finally:
            process.kill()


def ask(url, path, body=None, method=None, **headers):
    """The status, and the answer if that is JSON."""
    if body is not None:
        headers = {"Content-Type": "application/json"} | headers
        body = body if isinstance(body, bytes) else json.dumps(body)
    with closing(http.client.HTTPConnection(urlsplit(url).netloc, timeout=20)) as connection:
        connection.request(method or ("GET" if body is None else "POST"), path, body, headers)
        response = connection.getresponse()
        is_json = response.headers.get_content_type() == "application/json" and not response.headers["Content-Encoding"]
        return response.status, json.load(response) if is_json else None


def eventually(get):
    """The first value that is true."""
    deadline = time.monotonic() + 20
    while not (value := get()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value
