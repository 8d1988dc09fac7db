"""However a run ends, it gives no traceback, and leaves nothing that only looks complete."""

import os
import signal
import subprocess
import sys
import time
from dataclasses import replace

import cv2
import msgspec
import numpy as np
import pytest
from support import write_set

from fastfruit import Frame, Tracker

COMMAND = [sys.executable, "-m", "fastfruit"]


def python(code, **options):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=50, **options)


@pytest.mark.parametrize("flags", [["--json"], []])
def test_a_folder_is_finished_after_the_reader_has_gone(tmp_path, view, flags):
    row = write_set(tmp_path / "row", view, "abcdefgh")
    with subprocess.Popen([*COMMAND, "run", row, "--out", tmp_path / "out", *flags], stdout=subprocess.PIPE) as run:
        run.stdout.close()
    assert (run.returncode, len((tmp_path / "out/results.jsonl").read_text().splitlines())) == (0, 8)
    assert not (tmp_path / "out/INCOMPLETE.txt").exists()


def test_a_folder_of_a_run_that_failed_says_so(cli, tmp_path, view, monkeypatch):
    monkeypatch.setattr("fastfruit.outputs.folder._save", lambda *_: os.open(tmp_path / "no/such", os.O_RDONLY))
    assert cli("run", write_set(tmp_path / "row", view), "--out", "out")[0] == 2
    assert (tmp_path / "out/INCOMPLETE.txt").exists()


def test_a_path_that_is_not_utf_8_can_be_saved_in_the_settings(cli, tmp_path, view):
    row = write_set(tmp_path / "row", view)
    camera = (row / "camera.json").rename(tmp_path / os.fsdecode(b"kam\xe9ra.json"))
    assert [cli(command, row, "--camera", camera, "--out", command)[0] for command in ("run", "survey")] == [0, 0]
    assert len((tmp_path / "run/fruits.csv").read_text().splitlines()) > 5


def test_a_video_gives_an_annotated_video(cli, tmp_path, view):
    writer = cv2.VideoWriter(str(tmp_path / "row.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 10, (640, 480))
    for _ in range(6):
        writer.write(view.color)
    writer.release()
    assert cli("run", "row.avi", "--out", "out")[0] == 0
    video = cv2.VideoCapture(str(tmp_path / "out/annotated.mp4"))
    assert (video.get(cv2.CAP_PROP_FRAME_COUNT), video.get(cv2.CAP_PROP_FPS)) == (6, pytest.approx(10))
    assert cv2.absdiff(video.read()[1], view.color).max() > 150


@pytest.mark.parametrize("closed", [">&-", "2>&-"])
def test_a_closed_output(tmp_path, view, closed):
    words = [*COMMAND, "run", write_set(tmp_path / "row", view), "--json", "--out", tmp_path / "out"]
    done = subprocess.run(["sh", "-c", f'exec "$@" {closed}', "-", *words], capture_output=True, timeout=50)
    assert (done.returncode, done.stderr, len((tmp_path / "out/results.jsonl").read_text().splitlines())) == (0, b"", 1)


def test_ctrl_c_during_the_imports():
    code = (
        "import sys, time\n"
        "class Slow:\n"
        "    def find_spec(self, name, *_):\n"
        "        if name == 'numpy': print(flush=True); time.sleep(30)\n"
        "sys.meta_path.insert(0, Slow())\n"
        "from fastfruit.cli import main; main()"
    )
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as run:
        run.stdout.readline()
        time.sleep(0.05)
        run.send_signal(signal.SIGINT)
        assert (run.stderr.read(), run.wait()) == (b"", -signal.SIGINT)


def test_too_little_memory(tmp_path):
    cv2.imwrite(str(tmp_path / "large.png"), np.zeros((9000, 9000, 3), np.uint8))
    done = python(
        "import resource, sys, fastfruit.cli.app\n"
        "used = int(open('/proc/self/statm').read().split()[0]) * resource.getpagesize()\n"
        "resource.setrlimit(resource.RLIMIT_AS, (used + 200_000_000,) * 2)\n"
        "sys.argv[1:] = ['run', 'large.png']\n"
        "sys.exit(fastfruit.cli.main())",
        cwd=tmp_path,
    )
    assert (done.returncode, "Traceback" in done.stderr, "memory" in done.stderr.lower()) == (2, False, True), (
        done.stderr
    )


def test_a_numba_kernel_runs_where_no_cache_can_be_written():
    done = python(
        "import numba.core.caching as caching, numpy\n"
        "def refuse(self): raise PermissionError\n"
        "caching._CacheLocator.ensure_cache_path = refuse\n"
        "from fastfruit.kernels import density_loops"
    )
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("shape", [(1, 5000), (5000, 1), (1, 1), (3, 2000)])
def test_tracking_a_strip(pipeline, shape):
    tracker, rng = Tracker(), np.random.default_rng(0)
    for index in range(3):
        frame = Frame(rng.integers(0, 255, (*shape, 3), np.uint8), index=index)
        assert tracker.update(frame, pipeline.process(frame)).tracks is not None


@pytest.mark.parametrize("kind", [np.uint64, np.int64, np.float64])
def test_a_numpy_stamp(pipeline, view, kind):
    tracker = Tracker()
    for stamp_ns in (2 * 10**9, 10**9):
        frame = replace(view.frame(), stamp_ns=kind(stamp_ns), index=np.int32(1))
        encoded = msgspec.json.encode(tracker.update(frame, pipeline.process(frame)).to_dict())
    assert msgspec.json.decode(encoded)["stamp_ns"] == 10**9
