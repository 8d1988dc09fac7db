import json
import shutil
import sys

import cv2
import numpy as np
import pytest
from support import write_set

from fastfruit import Config
from fastfruit.inference.model import Model

FRAME_KEYS = (
    "version source method frame name stamp_ns age_ms dropped depth_valid base_frame no_pose faults timings_ms fruits"
)
FRUIT_KEYS = (
    "label score box outline visible center_m diameter_mm diameter_sd_mm length_mm keypoints track_id unmeasured "
    "temperature_c hue_deg blush held center_base_m pick no_pick"
)


@pytest.fixture
def row(tmp_path, view):
    return write_set(tmp_path / "row", view, ["a", "b", "c"])


def assert_refused(outcome, cause):
    status, out, errors = outcome
    assert (status, out) == (2, "")
    assert len(errors.splitlines()) == 1
    assert cause in errors


def test_json_is_one_object_a_frame_and_nothing_else(cli, row):
    status, out, errors = cli("run", row, "--json")
    results = [json.loads(line) for line in out.splitlines()]
    assert (status, errors) == (0, "")
    assert [(r["source"], r["frame"], r["name"]) for r in results] == [
        ("row", 0, "a"),
        ("row", 1, "b"),
        ("row", 2, "c"),
    ]
    assert " ".join(results[0]) == FRAME_KEYS
    assert " ".join(results[0]["fruits"][0]) == FRUIT_KEYS


def test_people_get_a_table_and_names_stay_text(cli, tmp_path, view):
    status, out, _ = cli("run", write_set(tmp_path / "row", view, ["[red]a\x1b[2J:apple:"]))
    assert status == 0
    assert "[red]a?[2J:apple:" in out
    assert "diameter (mm)" in out
    assert "1 frame:" in out


def test_out_saves_everything_and_never_overwrites(cli, row, tmp_path):
    _, out, _ = cli("run", row, "--out", "saved", "--json", "--min-score", 0.6)
    assert (tmp_path / "saved/results.jsonl").read_text() == out
    assert Config.load(tmp_path / "saved/settings.toml") == Config(min_score=0.6)
    assert cv2.imread(str(tmp_path / "saved/pictures/b.jpg")).shape == (480, 640, 3)
    assert_refused(cli("run", row, "--out", "saved"), "another --out")
    assert (tmp_path / "saved/results.jsonl").read_text() == out


def test_pictures_that_share_a_name_are_both_saved(cli, tmp_path, view):
    (tmp_path / "photos").mkdir()
    for name in ("a.png", "a.jpg"):
        cv2.imwrite(str(tmp_path / "photos" / name), view.color)
    assert cli("run", "photos", "--out", "saved")[0] == 0
    assert len(list((tmp_path / "saved/pictures").iterdir())) == 2


def test_one_damaged_file_is_skipped_and_named(cli, row):
    (row / "color/a.png").write_bytes((row / "color/a.png").read_bytes()[:5000])
    status, out, errors = cli("run", row, "--json")
    assert (status, len(out.splitlines()), len(errors.splitlines())) == (1, 2, 1)
    assert "a.png" in errors


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.jpg", None, "no such file"),
        ("a.jpg", b"", "empty"),
        ("a.jpg", b"<html>", "not an image"),
        ("a.jpg", b"\xff\xd8\xff\xe0\x00\x10JFIF", "a.jpg"),
        ("a.mp4", b"\x00\x00\x00\x18ftypmp42", "video"),
    ],
)
def test_an_unusable_file(cli, tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    assert_refused(cli("run", name, "--out", "saved"), cause)
    assert not (tmp_path / "saved").exists()


def test_an_empty_folder(cli):
    assert_refused(cli("run", "."), "no images")


def test_eight_bit_depth(cli, row):
    for path in (row / "depth").iterdir():
        cv2.imwrite(str(path), np.ones((480, 640), np.uint8))
    assert_refused(cli("run", row), "8-bit")


def test_intrinsics_for_another_size(cli, row):
    (row / "camera.json").write_text('{"width": 1280, "height": 720, "fx": 910, "fy": 910, "cx": 640, "cy": 360}')
    assert_refused(cli("run", row), "1280×720 but the image is 640×480")


@pytest.mark.parametrize("flags", [["--threads", "0"], ["--fast"], ["--method", "magic"], ["--config", "none.toml"]])
def test_a_bad_option(cli, row, flags):
    assert_refused(cli("run", row, *flags), flags[-1])


def test_a_damaged_model(cli, row, tmp_path):
    shutil.copytree(Model.load("apple").folder, tmp_path / "mine")
    (tmp_path / "mine/detector.int8.onnx").write_bytes(b"half a download")
    assert_refused(cli("run", row, "--model", "mine"), "damaged")


def test_a_missing_runtime_gives_the_command_to_run(cli, row, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert_refused(cli("run", row), "pip install onnxruntime")


def test_the_demo_sizes_its_orchard_and_keeps_earlier_pictures(cli, tmp_path):
    status, out, errors = cli("demo")
    assert (status, errors) == (0, "")
    assert "rendered truth" in out
    fruits = json.loads(cli("demo", "--json")[1])["fruits"]
    assert sum(fruit["diameter_mm"] is not None for fruit in fruits) >= 10
    assert len(list(tmp_path.glob("fastfruit-demo*/pictures/orchard.jpg"))) == 2


def test_several_methods_share_a_source_each_at_its_rate(cli, row):
    status, out, _ = cli("run", row, "--json", "--method", "fused,depth-peaks", "--rate", "30,15")
    done = sorted((result["method"], result["frame"]) for result in map(json.loads, out.splitlines()))
    assert (status, done) == (0, [("depth-peaks", 0), ("depth-peaks", 2), ("fused", 0), ("fused", 1), ("fused", 2)])
    assert_refused(cli("run", row, "--method", "fused,depth-peaks", "--rate", "1,2,3"), "--rate")
