import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack

import cv2
import pytest
from surveys import COMMAND, finished, summary, table

from fastfruit.survey import passes


@pytest.fixture
def rows(row, tmp_path):
    return [shutil.copytree(row, tmp_path / f"row-{number}") for number in range(4)]


def test_each_fruit_counts_once_through_a_stop_and_a_reversal(cli, row, view, tmp_path):
    assert cli("survey", row, "--out", "s", "--weight", "0.0005,3", "--grades", "70")[0] == 0
    lines, (figures,) = table(tmp_path / "s"), summary(tmp_path / "s")["rows"]
    assert sum(t.visible > 0.6 for t in view.fruits) <= len(lines) == figures["counted"] <= len(view.fruits)
    clear = next(line for line in lines if float(line["visible"]) > 0.95 and line["diameter_mm"])
    assert float(clear["diameter_low_mm"]) < float(clear["diameter_mm"]) < float(clear["diameter_high_mm"])
    assert float(clear["weight_g"]) == pytest.approx(0.0005 * float(clear["diameter_mm"]) ** 3, abs=1.5)
    assert all((tmp_path / "s" / line["picture"]).is_file() for line in lines)
    assert sum(grade["fruit"] for grade in figures["classes"]["apple"]["grades"]) == figures["sized"]


def test_each_fruit_has_its_hue_and_blush(cli, row, tmp_path):
    cli("survey", row, "--out", "s")
    lines, apples = table(tmp_path / "s"), summary(tmp_path / "s")["rows"][0]["classes"]["apple"]
    assert apples["mean_blush"] == pytest.approx(sum(float(line["blush"]) for line in lines) / len(lines), abs=0.005)
    reddest, greenest = (pick(lines, key=lambda line: float(line["blush"])) for pick in (max, min))
    assert (float(reddest["hue_deg"]) + 90) % 360 < (float(greenest["hue_deg"]) + 90) % 360
    assert apples["mean_blush"] > 0.4
    assert (apples["mean_hue_deg"] + 30) % 360 < 70


def test_the_next_row_is_left_out(cli, row, tmp_path):
    cli("survey", row, "--out", "s", "--max-range", 0.5)
    (figures,) = summary(tmp_path / "s")["rows"]
    assert (figures["counted"], figures["left_out"]["beyond the range"] > 3) == (0, True)


def test_loose_photos_are_counted_one_by_one_and_blur_is_noticed(cli, view, pipeline, tmp_path):
    for name, color in {"sharp": view.color, "blurred": cv2.blur(view.color, (15, 1))}.items():
        (tmp_path / name).mkdir()
        for number in range(2):
            cv2.imwrite(str(tmp_path / name / f"{number}.png"), color)
    _, out, _ = cli("survey", "sharp", "blurred", "--out", "s", "--threads", 1)
    sharp, blurred = summary(tmp_path / "s")["rows"]
    assert (sharp["counted"], sharp["sized"]) == (2 * len(pipeline.process(view.frame()).fruits), 0)
    assert "neither sized nor told from" in out
    assert ["are blurred" in " ".join(figures["warnings"]) for figures in (sharp, blurred)] == [False, True]


def test_a_bad_source_is_named_and_rows_are_added_only_when_told(cli, rows, tmp_path):
    (tmp_path / "torn.mcap").write_bytes(b"half")
    status, _, errors = cli("survey", *rows[:2], "torn.mcap", "--out", "s")
    first = summary(tmp_path / "s")
    assert (status, "torn.mcap" in errors, len(first["rows"]), first["total"]) == (1, True, 2, None)
    cli("survey", *rows[:2], "--out", "s", "--different-rows")
    assert summary(tmp_path / "s")["total"]["counted"] == 2 * first["rows"][0]["counted"]
    assert cli("survey", rows[0], "--out", rows[1])[0] == 2


def test_only_what_changed_is_computed_again(cli, rows, monkeypatch):
    computed, count = [], passes._count
    monkeypatch.setattr(passes, "_count", lambda job, *rest: computed.append(job.name) or count(job, *rest))
    command = "survey", *rows[:2], "--out", "s", "--threads", 1
    cli(*command)
    cli(*command, "--grades", "50")
    (rows[1] / "depth/3.png").write_bytes((rows[1] / "depth/2.png").read_bytes())
    cli(*command)
    assert computed == ["row-0", "row-1", "row-1"]
    cli(*command, "--min-score", 0.5)
    assert len(computed) == 5


def test_a_killed_survey_resumes_to_the_same_table(cli, rows, tmp_path):
    cli("survey", *rows, "--out", "calm", "--threads", 1)
    with subprocess.Popen([*COMMAND, *rows, "--out", "killed"]) as process:
        while not finished(tmp_path / "killed") and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    assert not (tmp_path / "killed/fruits.csv").exists()
    assert cli("survey", *rows, "--out", "killed")[0] == 0
    assert (tmp_path / "killed/fruits.csv").read_bytes() == (tmp_path / "calm/fruits.csv").read_bytes()


def test_a_dask_cluster_that_loses_a_worker_gives_the_same_table(cli, rows, tmp_path):
    pytest.importorskip("distributed")
    cli("survey", *rows, "--out", "calm", "--threads", 1)
    local = [
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        "dask.json",
    ]
    with ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, *local]
            stack.callback((process := stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))).kill)
            return process

        start("scheduler", "--port", "0")
        workers = [start("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
        while not (address := re.search(r"tcp://[\d.:]+", "".join(p.read_text() for p in tmp_path.glob("dask.json")))):
            time.sleep(0.1)
        with subprocess.Popen([*COMMAND, *rows, "--out", "cluster", "--scheduler", address[0]]) as survey:
            while survey.poll() is None and not finished(tmp_path / "cluster"):
                time.sleep(0.01)
            os.kill(workers[0].pid, signal.SIGKILL)
    assert survey.returncode == 0
    assert (tmp_path / "cluster/fruits.csv").read_bytes() == (tmp_path / "calm/fruits.csv").read_bytes()


def test_unrelated_photos_laid_out_as_a_set_are_not_tracked(cli, view, tmp_path):
    (tmp_path / "set/color").mkdir(parents=True)
    for number, color in enumerate([view.color, view.color[::-1], view.color[:, ::-1], view.color[::-1, ::-1]]):
        cv2.imwrite(str(tmp_path / f"set/color/{number}.png"), color)
    cli("survey", "set", "--out", "s")
    assert not summary(tmp_path / "s")["rows"][0]["tracked"]
