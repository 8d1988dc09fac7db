import json
import sys

import cv2
import numpy as np
import pytest
from support import write_set

import fastfruit
from fastfruit import Frame, InputError, Pipeline
from fastfruit.evaluation.rendered import found_pixels
from fastfruit.methods.thermal.heat import places_on
from fastfruit.scenes.heat import STYLES, thermal_frame, thermal_views


@pytest.fixture(scope="module")
def thermal():
    return Pipeline(method="thermal")


@pytest.fixture(scope="module")
def views():
    return list(thermal_views(range(4)))


def warm_discs():
    celsius = np.full((240, 320), 20, np.float32)
    cv2.circle(celsius, (80, 100), 20, 26, -1)
    cv2.circle(celsius, (220, 140), 17, 27.5, -1)
    return cv2.GaussianBlur(celsius, (0, 0), 1)


@pytest.mark.parametrize("style", STYLES)
def test_fruit_is_told_from_warm_soil_a_logo_and_a_colour_bar(thermal, views, style):
    found = np.array([found_pixels(view, thermal.process(thermal_frame(view, style))) for view in views])
    truth = np.array([view.ids > 0 for view in views])
    assert (found & truth).sum() / found.sum() > 0.8
    assert (found & truth).sum() / truth.sum() > 0.65


def test_the_mask_ends_half_way_up_a_blurred_edge(thermal):
    celsius = warm_discs()
    mask = thermal.process(Frame(np.zeros((240, 320, 3), np.uint8), temperatures_c=celsius)).mask
    assert (mask ^ (celsius > 23.3)).sum() < 0.04 * mask.sum()


def test_a_smooth_warm_post_and_box_are_no_fruit(thermal):
    celsius = warm_discs()
    celsius[20:220, 135:165] = celsius[180:230, 20:110] = 26
    frame = Frame(np.zeros((240, 320, 3), np.uint8), temperatures_c=cv2.GaussianBlur(celsius, (0, 0), 1))
    assert sorted(fruit.box[0] // 20 for fruit in thermal.process(frame).fruits) == [3, 10]


@pytest.mark.parametrize("name", ["arctic", "iron", "rainbow"])
def test_a_real_palette_is_read_back_in_the_order_of_its_heat(data, name):
    rows = np.loadtxt(data / f"formats/flir/{name}.pal", delimiter=",")
    colors = cv2.cvtColor(rows.astype(np.uint8)[None], cv2.COLOR_YCrCb2BGR)
    assert np.corrcoef(places_on(name, colors)[0][0], np.arange(len(rows)))[0, 1] > 0.97


def test_an_svm_that_version_0_1_fitted_still_tells_fruit_from_soil(tmp_path, views):
    weights = [-2.68001, 1.92035, -2.64398, 2.20218, 1.01357, 0.38982, 0.07839, 0.04146, 1.39781, -0.80507]
    (tmp_path / "svm.json").write_text(
        json.dumps({"version": 1, "label": "plum", "weights": weights, "bias": -3.01164})
    )
    pipeline = Pipeline(method="thermal", model=tmp_path)
    results = [pipeline.process(thermal_frame(view, "arctic-msx")) for view in views]
    found = np.array([found_pixels(*pair) for pair in zip(views, results, strict=True)])
    truth = np.array([view.ids > 0 for view in views])
    assert results[0].fruits[0].label == "plum"
    assert (found & truth).sum() > max(0.8 * found.sum(), 0.65 * truth.sum())


@pytest.mark.parametrize(
    ("name", "encode"),
    [
        ("a.png", lambda c: np.rint((c + 273.15) * 100).astype(np.uint16)),
        ("a.tif", lambda c: np.vstack([c[:1] * np.nan, c[1:]])),
        ("a.tif", lambda c: c + 273.15),
    ],
)
def test_temperature_images_give_each_fruits_temperature(cli, name, encode):
    cv2.imwrite(name, encode(warm_discs()))
    fruits = json.loads(cli("run", name, "--method", "thermal", "--json")[1])["fruits"]
    assert sorted(fruit["temperature_c"] for fruit in fruits) == [26, 27.5]
    assert "°C" in cli("run", name, "--method", "thermal")[1]


def test_raw_counts_give_fruit_but_no_made_up_temperature(thermal, tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), (7400 + 30 * warm_discs()).astype(np.uint16))
    (frame,) = fastfruit.open(tmp_path / "a.png")
    assert [fruit.temperature_c for fruit in thermal.process(frame).fruits] == [None, None]


def test_leaves_at_one_temperature_are_no_fruit(thermal):
    celsius = cv2.resize(np.random.default_rng(0).normal(20, 0.4, (12, 16)), (320, 240), interpolation=cv2.INTER_CUBIC)
    assert thermal.process(Frame(np.zeros((240, 320, 3), np.uint8), temperatures_c=celsius)).fruits == []


def test_an_ordinary_photo_is_refused_with_the_methods_that_fit(thermal, view):
    with pytest.raises(InputError, match=r"ordinary photo.*fused"):
        thermal.process(view.frame())


def test_real_flir_files_are_read_with_their_temperatures(cli, data):
    status, out, errors = cli("run", data / "formats/flir", "--method", "thermal", "--json")
    assert (status, len(out.splitlines())) == (0, 9)
    assert "zenmuse" in errors
    assert sum(len(json.loads(line)["fruits"]) for line in out.splitlines()) <= 3
    (mug,) = fastfruit.open(data / "formats/flir/msx-mug.jpg")
    assert mug.temperatures_c.shape == (640, 480)
    assert mug.temperatures_c.max() == pytest.approx(62.3, abs=1)


def test_without_the_flir_extra_a_known_palette_is_still_read(cli, data, monkeypatch):
    monkeypatch.setitem(sys.modules, "flyr", None)
    status, _, errors = cli("run", data / "formats/flir/c3x-msx-plant.jpg", "--method", "thermal")
    assert status == 0
    assert "pip install flyr" in errors


def test_the_svm_refits_on_labelled_pictures(cli, tmp_path, views):
    sets = [write_set(tmp_path / f"set{index}", view, depth=False) for index, view in enumerate(views)]
    for folder, view in zip(sets, views, strict=True):
        cv2.imwrite(str(folder / "color/a.png"), thermal_frame(view, "arctic-msx").color)
    assert cli("train", *sets, "--method", "thermal", "--out", "mine")[0] == 0
    scores = json.loads(cli("eval", sets[1], "--method", "thermal", "--model", "mine", "--json")[1])
    assert scores["outlines"]["pixel_precision"] > 0.8
    assert "already holds" in cli("train", *sets, "--method", "thermal", "--out", "mine")[2]
    assert "not a model folder for this method" in cli("run", sets[0], "--model", "mine")[2]


def test_a_photo_among_thermal_pictures_is_skipped_by_name(cli, view, views):
    cv2.imwrite("a.png", view.color)
    assert cli("run", ".", "--method", "thermal")[0] == 2
    cv2.imwrite("b.png", thermal_frame(views[0], "iron").color)
    status, out, errors = cli("run", ".", "--method", "thermal", "--json")
    assert (status, json.loads(out)["name"]) == (1, "b")
    assert "skipped a: thermal needs" in errors
