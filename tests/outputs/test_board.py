"""When a job counts as stalled, on a clock of the test's own."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
from serving import FRAME, Camera, Method

from fastfruit import Config
from fastfruit.outputs.web import board

RESULT = Method().result


@pytest.mark.parametrize(
    ("fps", "rate_hz", "gaps_s", "work_ms", "patience_s"),
    [
        (30, 0, [0.03] * 9, 10, 1.5),
        (30, 0, [0.03, 0.03, 60], 10, 1.5),  # after one stall
        (0.2, 0, [], 10, 12.5),
        (30, 0.1, [], 10, 25),
        (30, 0, [4], 10, 10),  # a time-lapse recording
        (30, 0, [], 6000, 15),  # the accurate model
    ],
)
def test_patience_follows_the_jobs_own_pace(monkeypatch, fps, rate_hz, gaps_s, work_ms, patience_s):
    clock = SimpleNamespace(now_s=100.0, monotonic=lambda: clock.now_s)
    monkeypatch.setattr(board, "time", clock)
    job = board.Job(board.Watched(Camera(), fps), Config(fps=fps), rate_hz)
    for gap_s in [0, *gaps_s]:
        clock.now_s += gap_s
        job.write(FRAME, replace(RESULT, timings_ms={"detect": work_ms}))
    clock.now_s += patience_s - 0.01
    assert job.status().state == "running"
    clock.now_s += 0.02
    assert job.status().state == "stalled"
