"""Each measure on a case worked out by hand."""

import json
import os
from types import SimpleNamespace

import numpy as np
import pytest
from support import write_set

from fastfruit.evaluation.average_precision import AveragePrecision
from fastfruit.evaluation.matching import match
from fastfruit.evaluation.outlines import OutlineScores
from fastfruit.evaluation.sizes import SizeScores
from fastfruit.formats.labels import Annotation
from fastfruit.formats.patch import Patch


def fruit(box=(0, 0, 10, 10), **fields):
    mask = np.ones((box[3] - box[1], box[2] - box[0]), bool)
    return SimpleNamespace(**{"label": "apple", "score": 0.9, "box": box, "mask": mask, "unmeasured": None} | fields)


def test_a_label_is_matched_once_and_only_by_its_class():
    fruits = [fruit(label="pear"), fruit((1, 0, 11, 10)), fruit(), fruit((57, 0, 67, 10))]
    assert match(fruits, np.array([[0, 0, 10, 10], [50, 0, 60, 10]]), ["apple"] * 2) == {0: fruits[1]}


def test_a_false_fruit_between_two_hits_costs_a_sixth_of_the_ap():
    scores = AveragePrecision(("apple",))
    labels = [("apple", Annotation(1, 1, (x, 0, 10, 10))) for x in (0, 20)]
    scores.add(labels, [fruit(), fruit((50, 0, 60, 10), score=0.8), fruit((20, 0, 30, 10), score=0.7)])
    assert scores.scores()["ap50"] == pytest.approx((51 + 50 * 2 / 3) / 101)


def test_pixel_and_edge_measures():
    truth = Patch(10, 10, np.ones((20, 20), bool))
    scores = OutlineScores()
    scores.add([(truth, fruit((10, 10, 30, 25)))], [fruit((40, 40, 45, 45))], (50, 50))
    figures = scores.scores()
    assert (figures["mask_iou"], figures["area_error"], figures["pixel_recall"]) == (0.75, 0.25, 0.75)
    assert figures["pixel_precision"] == 300 / 325
    assert figures["pixel_false_positive_rate"] == 25 / 2100

    shifted = OutlineScores()
    shifted.add([(truth, fruit((11, 10, 31, 30)))], [], (50, 50))
    assert shifted.scores()["edge_dice"] == (320 - 24 - 16) / 320


def test_size_errors_count_what_was_not_sized():
    scores = SizeScores()
    for true_mm, measured_mm, z_m in [(60, 61, 1.0), (70, 67, 1.0), (80, 85, 1.5)]:
        scores.add(true_mm, fruit(center_m=(0, 0, z_m), diameter_mm=measured_mm, diameter_sd_mm=2, visible=1))
    scores.add(70, None)
    scores.add(70, fruit(center_m=None, unmeasured="no depth"))
    figures = scores.scores()
    assert (figures["labelled"], figures["found"], figures["sized"]) == (5, 4, 3)
    assert [figures[key] for key in ("mae_mm", "bias_mm", "slope", "coverage_90")] == pytest.approx([3, 1, 1.2, 2 / 3])
    assert figures["by_range"]["0.75–1.25 m"]["mae_mm"] == 2


def test_more_readings_of_the_same_fruit_do_not_narrow_the_interval():
    def interval_mm(readings, named):
        scores = SizeScores()
        for number in [*range(20)] * readings:
            sized = fruit(center_m=(0, 0, 1), diameter_mm=70 + number / 4, diameter_sd_mm=2, visible=1)
            scores.add(70, sized, fruit_id=number if named else None)
        return scores.scores()["mae_95_mm"]

    half_width_mm = 1.96 * np.std(np.arange(20) / 4) / np.sqrt(20)
    assert interval_mm(1, True) == pytest.approx([2.375 - half_width_mm, 2.375 + half_width_mm], abs=0.06)
    assert interval_mm(9, True) == pytest.approx(interval_mm(1, True))
    assert np.ptp(interval_mm(9, False)) == pytest.approx(2 * half_width_mm / 3, rel=0.1)


def test_eval_scores_a_rendered_set(cli, tmp_path, view):
    folder = write_set(tmp_path / "row", view)
    status, out, errors = cli("eval", folder, "--json")
    scores = json.loads(out)
    assert (status, errors) == (0, "")
    assert min(scores["ap50"], scores["recall"], scores["outlines"]["mask_iou"]) > 0.8
    assert scores["sizes"]["by_visibility"]["over 90% visible"]["mae_mm"] < 3
    assert f"AP50 {scores['ap50']:.3f}" in cli("eval", folder)[1]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"apple"', '"pear"', "the model finds apple"),
        ("color/a.png", "color/gone.png", "gone.png"),
        ('"width": 640', '"width": 1280', "another image size"),
        ('"category_id": 1', '"category_id": 7', "not listed"),
        ('"counts": [', '"counts": [-5, ', "malformed"),
        ('"images"', "images", "not a valid COCO label file"),
    ],
)
def test_eval_names_what_is_wrong_with_the_labels(cli, tmp_path, view, old, new, cause):
    labels = write_set(tmp_path / "row", view) / "annotations.json"
    labels.write_text(labels.read_text().replace(old, new))
    status, _, errors = cli("eval", labels.parent)
    assert (status, len(errors.splitlines())) == (2, 1)
    assert cause in errors


def test_only_crowds_give_no_ap():
    scores = AveragePrecision(("apple",))
    scores.add([("apple", Annotation(1, 1, (0, 0, 10, 10), iscrowd=1))], [fruit()])
    assert scores.scores() == {"ap": None, "ap50": None}


def test_eval_maps_classes_and_counts_what_it_leaves_out(cli, tmp_path, view):
    file = write_set(tmp_path / os.fsdecode(b"r\xe9colte"), view) / "annotations.json"
    labels, names = json.loads(file.read_text()), ["Rotten_Apple", "fuji", "apple leaf"]
    labels["categories"] = [{"id": number, "name": name} for number, name in enumerate(names)]
    labels["annotations"] = [label | {"category_id": n % 3} for n, label in enumerate(labels["annotations"][:6])]
    file.write_text(json.dumps(labels))
    _, out, errors = cli("eval", file.parent, "--json")
    assert (json.loads(out)["labelled"], json.loads(out)["left_out"]) == (2, {"fuji": 2, "apple leaf": 2})
    assert "counting rotten_apple as apple" in errors
    assert "left out: 2 of fuji, 2 of apple leaf" in errors
    scores = json.loads(cli("eval", file.parent, "--json", "--class-map", "Fuji=apple, rotten_apple=")[1])
    assert (scores["labelled"], scores["left_out"]) == (2, {"other": 2, "apple leaf": 2})
    assert "'gala', which is no class" in cli("eval", file.parent, "--class-map", "gala=apple")[2]
