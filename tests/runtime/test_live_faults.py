import itertools
import json
import os
import platform
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from dataclasses import replace
from pathlib import Path

import pytest
from fakes import FakeDevice

from fastfruit import InputError
from fastfruit.errors import FrameError
from fastfruit.outputs.health import DepthAlarm
from fastfruit.sources import live
from fastfruit.sources.live import LiveSource

WITH_FAKE_CAMERA = """
import sys, time, fakes, fastfruit.cli, fastfruit.sources
hang = lambda: time.sleep(1000)
faults = {"script": {10: hang}, "on_close": hang} if sys.argv.pop() == "hangs" else {}
fastfruit.sources.V4l2 = lambda *_: fakes.FakeDevice(fps=30, **faults)
sys.exit(fastfruit.cli.main())
"""


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    for name, value in {"STALL_S": 0.2, "FIRST_FRAME_S": 0.2, "READ_TIMEOUT_S": 0.05, "BACK_OFF_S": (0.02, 1)}.items():
        monkeypatch.setattr(live, name, value)


def opener(*outcomes):
    times, remaining = [], iter(outcomes)

    def open_device():
        times.append(time.monotonic())
        if isinstance(outcome := next(remaining), Exception):
            raise outcome
        return outcome

    return open_device, times


def launch(*arguments, camera="works", **options):
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])} | options.pop("env", {})
    command = [sys.executable, "-c", WITH_FAKE_CAMERA, *map(str, arguments), camera]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=environment, **options)


def test_an_unplugged_camera_is_reopened_with_back_off(caplog):
    gone = InputError("no camera is connected")
    open_device, times = opener(FakeDevice({4: OSError("unplugged")}), gone, gone, gone, FakeDevice())
    with LiveSource("camera", open_device) as source:
        indices = [frame.index for frame in itertools.islice(source, 8)]
    assert indices == sorted(set(indices))
    assert times[4] - times[3] >= 0.16
    assert [record.message for record in caplog.records] == [
        "camera: unplugged; opening it again",
        "camera: no camera is connected; opening it again",
        "camera: the camera is back",
    ]


def test_a_driver_that_hangs_is_replaced_and_at_last_given_up(caplog):
    release = threading.Event()
    with LiveSource("camera", lambda: FakeDevice({3: release.wait})) as source:
        frames = []
        with pytest.raises(InputError, match="keeps hanging"):
            frames.extend(source)
        release.set()
    assert len(frames) >= live.MAX_HUNG
    assert "stalled" in caplog.text
    while live.cameras_hang():
        time.sleep(0.01)


def test_a_bad_frame_is_skipped_and_a_run_of_them_is_the_end():
    script = {number: FrameError("torn") for number in (3, *range(8, 100))}
    with LiveSource("camera", lambda: FakeDevice(script, fps=500)) as source, pytest.raises(InputError, match="torn"):
        list(source)
    assert "torn" in source.skipped[0]


def test_lost_depth_is_reported_and_no_old_position_is_given(pipeline, view, caplog):
    """Sunlight can blind half of the depth image."""
    good, alarm = view.frame(), DepthAlarm()
    blinded = replace(good, depth=good.depth.copy())
    blinded.depth[:, :340] = 0
    for frame in [good] * 5 + [blinded] * 30 + [good] * 15:
        alarm.check(frame)
    assert ["was lost" in record.message for record in caplog.records] == [True, False]
    before, during = pipeline.process(good), pipeline.process(blinded)
    assert during.depth_valid < 0.55 * before.depth_valid
    assert any(fruit.center_m for fruit in before.fruits if fruit.box[2] < 340)
    assert not any(fruit.center_m for fruit in during.fruits if fruit.box[2] < 340)


def test_a_camera_that_hangs_in_read_and_stop_is_reported_and_the_process_exits():
    with launch("run", "/dev/video9", "--json", camera="hangs") as process:
        assert b"ready" in process.stderr.readline()
        assert b"stalled" in process.stderr.readline()
        time.sleep(0.6)
        process.terminate()
        assert process.wait(timeout=10) in (0, 143)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_flushes_and_systemd_is_kept_informed(tmp_path, number):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(address := str(tmp_path / "s"))
        environment = {"NOTIFY_SOCKET": address, "WATCHDOG_USEC": "5000000"}
        with launch("run", "/dev/video9", "--out", tmp_path / "saved", env=environment) as process:
            systemd.settimeout(60)
            assert [systemd.recv(99) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
            process.send_signal(number)
            out, errors = process.communicate(timeout=10)
    assert (process.returncode, errors) == (0, b"fastfruit: ready: fused on cpu\n")
    assert b"age p50" in out
    assert json.loads((tmp_path / "saved/results.jsonl").read_text().splitlines()[-1])["depth_valid"] == 1


@pytest.mark.parametrize("flags", [["--json"], []])
def test_a_closed_pipe_ends_the_run_quietly(flags):
    with launch("run", "/dev/video9", *flags) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.wait(timeout=10), process.stderr.read()) == (0, b"fastfruit: ready: fused on cpu\n")


def test_a_killed_recording_opens(tmp_path, cli):
    with launch("record", "/dev/video9", "--out", (path := tmp_path / "row.mcap")) as process:
        while not (path.exists() and path.stat().st_size > 20_000):
            time.sleep(0.05)
        process.kill()
    status, out, errors = cli("run", path, "--json")
    assert (status, "cut off" in errors) == (1, True)
    assert [json.loads(line)["frame"] for line in out.splitlines()][:3] == [0, 1, 2]


def test_a_full_disk_stops_the_recording_and_keeps_what_was_written(tmp_path, cli):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (15_000, 15_000))"
    path = tmp_path / "row.mcap"
    command = [sys.executable, "-B", "-c", limit + WITH_FAKE_CAMERA, "record", "/dev/video9", "--out", path, "works"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[1], timeout=60)
    kept = len(cli("run", path, "--json")[1].splitlines())
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    saved = int(re.search(r"with (\d+) frames saved", done.stderr)[1])
    assert 0 < saved <= kept <= saved + 1  # the frame that failed may lack only its index


def test_a_camera_is_reset_only_when_opening_it_again_does_not_help():
    resets, busy = [], InputError("the camera is busy")
    stalling = FakeDevice({3: OSError("stalled")})
    stalling.reset = lambda: resets.append(len(times))
    open_device, times = opener(stalling, FakeDevice({3: OSError("stalled")}), *[busy] * 4, FakeDevice())
    with LiveSource("camera", open_device) as source:
        next(frame for frame in source if frame.index > 5)
    assert resets
    assert min(resets) > 2


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="it is glibc that keeps a heap for each thread")
def test_memory_does_not_grow_with_reopenings():
    script = Path(__file__).with_name("reopenings.py")
    environment = {name: value for name, value in os.environ.items() if not name.startswith("MALLOC_")}
    growth_mb = float(subprocess.check_output([sys.executable, script], env=environment, timeout=50))
    assert growth_mb < 8 * 4.6  # the frames that are in use at once, and none for each reopening
