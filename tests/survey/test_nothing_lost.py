import errno
import re
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from support import write_drive
from surveys import COMMAND, finished

HOLDER = """
import pathlib, sys
from fastfruit.survey.folder import locked
with locked(pathlib.Path("s")):
    print(flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def short(view, tmp_path):
    return write_drive(tmp_path / "short", view, range(0, 321, 40))


def files(out):
    return {path.name: path.read_bytes() for path in out.iterdir() if path.is_file()}


def failing(monkeypatch, owner, name, error, when):
    real = getattr(owner, name)

    def call(*arguments):
        if when(*arguments):
            raise error
        return real(*arguments)

    monkeypatch.setattr(owner, name, call)


def test_a_second_survey_is_refused_until_the_first_has_died(cli, short, tmp_path):
    with subprocess.Popen([sys.executable, "-c", HOLDER], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as first:
        first.stdout.readline()
        (work := tmp_path / "s/passes/.work.partial").mkdir()
        status, _, errors = cli("survey", short, "--out", "s")
        assert (status, "another survey is writing" in errors, work.exists()) == (2, True, True)
        first.kill()
    assert (cli("survey", short, "--out", "s")[0], work.exists()) == (0, False)


def test_a_pass_that_met_a_full_disk_is_not_stored(cli, short, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        once = iter([False, True])  # the disk has room again later
        full = OSError(errno.ENOSPC, "No space left on device")
        failing(patch, Path, "write_bytes", full, lambda path, _: path.suffix == ".jpg" and next(once, False))
        status, _, errors = cli("survey", short, "--out", "s")
    assert (status, "free space" in errors, finished(tmp_path / "s")) == (2, True, 0)
    assert cli("survey", short, "--out", "s")[0] == 0


def test_a_pass_that_ran_out_of_memory_is_not_stored(cli, short, pipeline, tmp_path, monkeypatch):
    failing(monkeypatch, type(pipeline), "process", MemoryError(), lambda _, frame: frame.index == 3)
    status, _, errors = cli("survey", short, "--out", "s")
    assert (status, "too little memory" in errors, finished(tmp_path / "s")) == (2, True, 0)


def test_an_update_that_fails_at_any_step_changes_nothing(cli, short, tmp_path, monkeypatch):
    cli("survey", short, "--out", "s")
    before = files(tmp_path / "s")
    for step in range(3 * len(before)):
        with monkeypatch.context() as patch:
            steps = iter([False] * step + [True])
            failing(patch, Path, "replace", PermissionError(errno.EACCES, "in use"), lambda *_, s=steps: next(s, False))
            status, _, errors = cli("survey", short, "--out", "s", "--weight", "0.0005,3")
        assert (status, "stay as they were" in errors, files(tmp_path / "s")) == (2, True, before)
    assert cli("survey", short, "--out", "s", "--weight", "0.0005,3")[0] == 0
    assert files(tmp_path / "s")["fruits.csv"] != before["fruits.csv"]


def test_a_lost_dask_scheduler_is_named_without_a_traceback(short, tmp_path):
    distributed = pytest.importorskip("distributed")
    local = ["--host", "127.0.0.1", "--port", "0", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    command = [sys.executable, "-m", "dask", "scheduler", *local, "--scheduler-file", tmp_path / "dask.json"]
    with ExitStack() as stack:
        stack.callback((scheduler := stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))).kill)
        while not (address := re.search(r"tcp://[\d.:]+", "".join(p.read_text() for p in tmp_path.glob("dask.json")))):
            time.sleep(0.1)
        command = [*COMMAND, short, shutil.copytree(short, tmp_path / "b"), "--out", tmp_path / "s"]
        survey = subprocess.Popen([*command, "--scheduler", address[0]], stderr=subprocess.PIPE, text=True)
        stack.callback(stack.enter_context(survey).kill)
        with distributed.Client(address[0]) as client:  # without a worker, the passes wait
            while (
                survey.poll() is None and client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)) < 2
            ):
                time.sleep(0.1)
        scheduler.kill()
        errors = survey.communicate()[1]
    assert (survey.returncode, "scheduler was lost" in errors, "Traceback" in errors) == (2, True, False), errors
