"""Runs the manual's examples as they are written, with a rendered camera for the hardware, and follows its links."""

import csv
import glob
import itertools
import json
import re
import shlex
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import typer
from markdown_it import MarkdownIt
from support import write_set

import fastfruit
from fastfruit.cli.app import app
from fastfruit.measure.markers import marker_pattern
from fastfruit.methods import METHODS
from fastfruit.sources.played import Played, Repeated

ROOT = Path(__file__).parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("models/*/README.md"))]
# Only their options are checked here. .ci/full runs their like, as do the cluster's and the wrist camera's own tests.
ELSEWHERE = re.compile(
    r"fastfruit train|--examples|\.onnx|pear-model|my-svm|--ros|--scheduler|--device gpu|AROUND_THE|--mount"
    r"|--serve .*(--flange|--serve-token)"
)


def blocks(page, language):
    return [t.content for t in MarkdownIt().parse(page.read_text()) if t.type == "fence" and t.info == language]


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [re.sub(r"^\S*/", "", line) for line in lines if re.match(r"(\S*/)?fastfruit ", line)]


def pages(having):
    return pytest.mark.parametrize("page", [*filter(having, PAGES)], ids=lambda page: str(page.relative_to(ROOT)))


@pytest.fixture
def workplace(tmp_path, view, monkeypatch):
    """The files and the camera that the examples name."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("fastfruit.sources._open_camera", lambda *_: Played(Repeated([view.frame()], 4), 30))
    monkeypatch.setattr("fastfruit.runtime.warm_up", lambda pipeline: None)
    for name in ("row-12", "my-set"):
        write_set(tmp_path / name, view)
    cv2.imwrite("photo.jpg", view.color)


def follow(page, cli):
    """Returns what the last command printed."""
    out = ""
    for line in commands(page):
        words = shlex.split(line, comments=True)[1:]
        words, saved = (words[:-2], words[-1]) if ">" in words else (words, None)
        if ELSEWHERE.search(line):
            typer.main.get_command(app).commands[words[0]].make_context(words[0], words[1:])
            continue
        words = [name for word in words for name in sorted(glob.glob(word)) or [word]]  # noqa: PTH207
        for name in words if words[0] == "survey" else ():
            if name.endswith(".mcap") and not Path(name).exists():
                cli("record", "realsense", "--out", name)
        quickly = {"bench": ["--seconds", "0.2", "--resolution", "320x240"]}.get(words[0], [])
        free_ports = [f"{flag}-address=:0" for flag in ("--view", "--serve") if flag in words]
        status, out, errors = cli(*words, *quickly, *free_ports)
        assert status == 0, f"{line}\n{errors}"
        if saved:
            Path(saved).write_text(out)
    return out


@pages(lambda page: commands(page) and not page.name.startswith("tutorial"))
def test_commands(page, workplace, cli):
    follow(page, cli)


def test_the_robots_tutorial_ends_in_a_target_on_an_apple(workplace, cli, view):
    result = json.loads(follow(ROOT / "docs/tutorial-robot.md", cli).splitlines()[-1])
    (best,) = (fruit["pick"] for fruit in result["fruits"] if fruit["pick"] and fruit["pick"]["rank"] == 1)
    apples_m = np.array([(0.1 + z, -x, 0.5 - y) for x, y, z in (apple.center_m for apple in view.fruits)])
    assert result["faults"] == []
    assert np.linalg.norm(apples_m - best["position_m"], axis=1).min() < 0.015


def test_the_tutorial_of_photos_ends_in_a_report_of_true_sizes(workplace, cli, view):
    side_px = round(view.camera.fx * 0.07 / np.median([apple.center_m[2] for apple in view.fruits]))
    marker = cv2.resize(255 * marker_pattern().astype(np.uint8), (side_px, side_px), interpolation=cv2.INTER_NEAREST)
    photo = view.color.copy()
    photo[-side_px - 24 :, 300 : 324 + side_px] = np.pad(marker, 12, constant_values=255)[..., None]
    Path("north-1").mkdir()
    cv2.imwrite("north-1/IMG_0001.jpg", photo)
    follow(ROOT / "docs/tutorial-photos.md", cli)
    (line,) = csv.DictReader(Path("block-4/photos.csv").read_text("utf-8-sig").splitlines())
    assert float(line["mean_mm"]) == pytest.approx(np.mean([apple.diameter_mm for apple in view.fruits]), rel=0.1)
    assert "Gala, block 4" in Path("block-4/report.html").read_text()


@pages(lambda page: blocks(page, "python"))
def test_python(page, workplace, view, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    monkeypatch.setitem(METHODS, "red", None)
    frame, gray = view.frame(), view.color[..., 1]
    arm = SimpleNamespace(on_state=lambda listener: listener(0, np.eye(4)), pick=lambda *_: True)
    given = {"fastfruit": fastfruit, "pipeline": fastfruit.Pipeline(), "frame": frame, "arm": arm}
    given |= dict.fromkeys(("camera", "depth_camera", "color_camera"), view.camera)
    given |= dict.fromkeys(("color_from_depth", "flange_from_camera"), np.eye(4))
    given |= dict.fromkeys(("color", "color_bgr", "bgr", "features"), view.color)
    given |= {"depth": frame.depth, "depth_mm": frame.depth, "depth_m": view.depth_m, "gray": gray, "mask": gray > 99}
    given |= {"points": np.eye(5), "boxes": [[10, 10, 60, 60]]}
    for code in blocks(page, "python"):
        example = compile(code, page.name, "exec")
        if not ELSEWHERE.search(code):
            exec(example, given.copy())


def test_the_camera_file_loads_and_the_result_has_the_fields_shown(tmp_path, view, pipeline):
    (tmp_path / "camera.json").write_text(blocks(ROOT / "docs/files.md", "json")[0])
    assert fastfruit.Camera.load(tmp_path / "camera.json").fx == 910
    shown, real = json.loads(blocks(ROOT / "docs/command-line.md", "json")[0]), pipeline.process(view.frame()).to_dict()
    assert (list(shown), list(shown["fruits"][0])) == (list(real), list(real["fruits"][0]))


def test_every_setting_is_in_the_table():
    table = (ROOT / "docs/command-line.md").read_text()
    assert [name for name in fastfruit.Config.__struct_fields__ if f"`{name}`" not in table] == []


@pages(bool)
def test_links(page):
    def anchors(path):
        tokens = MarkdownIt().parse(path.read_text())
        titles = (text.content for mark, text in itertools.pairwise(tokens) if mark.type == "heading_open")
        return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}

    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        assert not anchor or anchor in anchors(path), f"{target}#{anchor}"
