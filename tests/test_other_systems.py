"""What works on files must also work on macOS and Windows. Here, what they lack is taken away."""

import subprocess
import sys

import pytest
from support import write_set

WITHOUT_LINUX = """
import os, signal, socket, sys, time
for module, names in {
    os: "sched_getaffinity sched_setaffinity sched_yield fork getloadavg statvfs sysconf nice mkfifo killpg pread "
    "posix_fadvise memfd_create fdatasync getuid geteuid",
    signal: "SIGKILL SIGHUP SIGPIPE SIGALRM SIGUSR1 alarm setitimer pthread_kill",
    socket: "AF_UNIX",
    time: "clock_gettime clock_gettime_ns",
}.items():
    for name in names.split():
        vars(module).pop(name, None)
sys.modules.update(resource=None, termios=None)
from fastfruit.cli import main
for line in sys.argv[1:]:
    sys.argv = ["fastfruit", *line.split()]
    assert main() == 0, line
"""


@pytest.mark.parametrize(
    "lines",
    [
        (
            "survey row --out 2026-07-01 --threads 1",
            "survey row --out 2026-07-20",
            "growth 2026-07-01 2026-07-20 --out g",
        ),
        ("run row --out r", "eval row", "label row --out labelled"),
    ],
    ids=lambda lines: lines[0].split()[0],
)
def test_commands_need_no_linux_call(view, tmp_path, lines):
    write_set(tmp_path / "row", view)
    done = subprocess.run([sys.executable, "-c", WITHOUT_LINUX, *lines], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
