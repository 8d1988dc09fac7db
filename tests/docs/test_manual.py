"""Runs the manual's examples as they are written, with a rendered camera for the hardware, and follows its links."""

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


@pages(commands)
def test_commands(page, workplace, cli):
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
