import json
import pickle
import re
from pathlib import Path

import numpy as np
import pytest
from support import CAMERA, write_set

from fastfruit import Pipeline
from fastfruit.evaluation.rendered import compare_with_truth
from fastfruit.inference.model import Model
from fastfruit.scenes import greenhouse

pytestmark = pytest.mark.full


@pytest.fixture
def two_classes(tmp_path, view):
    labels = write_set(tmp_path / "row", view, "ab") / "annotations.json"
    coco = json.loads(labels.read_text())
    coco["categories"] = [{"id": 1, "name": "apple"}, {"id": 2, "name": "quince"}, {"id": 3, "name": "unused"}]
    coco["annotations"][0]["category_id"] = 2
    labels.write_text(json.dumps(coco))
    return labels.parent


def test_a_trained_folder_runs_and_is_never_overwritten(cli, tmp_path, two_classes):
    assert cli("train", two_classes, "--minutes", 0.3, "--out", "mine")[0] == 0
    assert json.loads((tmp_path / "mine/model.json").read_text())["classes"] == ["apple", "quince"]
    assert json.loads(cli("eval", two_classes, "--model", "mine", "--json")[1])["ap50"] > 0.25
    assert {"scores.json", "mistakes.jpg"} < {path.name for path in (tmp_path / "mine").iterdir()}
    status, _, errors = cli("train", two_classes, "--out", "mine")
    assert status == 2
    assert "already holds a model" in errors


def test_an_unknown_crop_gets_its_shape_from_its_masks_and_is_sized_by_it(cli, tmp_path):
    def row(seed):
        return greenhouse(seed, distance_m=0.7, sizes_mm=[("mango", 70, 112)] * 3, tilt_deg=20).render(CAMERA)

    labels = write_set(tmp_path / "row", row(0), "abc") / "annotations.json"
    labels.write_text(labels.read_text().replace('"apple"', '"papaya"'))
    status, out, _ = cli("train", labels.parent, "--minutes", 0.3, "--out", "mine")
    assert (status, "papaya is sized as a solid of revolution: its masks are 1." in out) == (0, True)
    fruits = Pipeline(model=tmp_path / "mine").process(row(1).frame()).fruits[:3]
    assert [fruit.label for fruit in fruits] == ["papaya"] * 3
    assert np.mean([(fruit.diameter_mm, fruit.length_mm) for fruit in fruits], axis=0) == pytest.approx(
        (70, 112), rel=0.07
    )


def test_a_model_of_version_1_is_continued_and_a_poor_result_is_named(cli, tmp_path, view):
    labels = write_set(tmp_path / "row", view, "ab") / "annotations.json"
    coco = json.loads(labels.read_text())
    coco["annotations"] = [{"image_id": n, "category_id": 1, "bbox": [300 * n, 0, 200, 60]} for n in range(2)]
    labels.write_text(json.dumps(coco))
    start = Path(__file__).parents[1] / "stored/v1/model"
    status, out, errors = cli("train", labels.parent, "--start", start, "--minutes", 0.02, "--out", "mine")
    assert (status, "Done" in out, "this model is poor" in errors) == (0, False, True)
    assert any(
        error.fruit for error in compare_with_truth(view, Pipeline(model="mine", min_score=0.01).process(view.frame()))
    )


def test_calibration_recovers_known_odds():
    from fastfruit.training.calibration import fit

    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (20_000, 2))
    is_fruit = rng.logistic(size=20_000) < logits @ (2.2, 0.5) - 1
    fitted = fit(np.column_stack([logits, is_fruit]), with_verdict=True)
    assert (fitted.detector, fitted.mask_network, fitted.bias) == pytest.approx((2.2, 0.5, -1), abs=0.1)


def test_an_interrupted_run_resumes(cli, tmp_path, two_classes, monkeypatch):
    from fastfruit.training import fit

    def save_then_interrupt(networks, path, identity, progress):
        save(networks, path, identity, 0.9)
        raise KeyboardInterrupt

    save, command = fit._save, ("train", two_classes, "--method", "keypoints", "--minutes", 0.5, "--out", "mine")
    monkeypatch.setattr(fit, "CHECKPOINT_SECONDS", 0)
    with monkeypatch.context() as patch:
        patch.setattr(fit, "_save", save_then_interrupt)
        assert cli(*command)[0] == 130
    status, out, _ = cli(*command)
    assert status == 0
    assert int(re.search(r"(\d+)% ", out)[1]) >= 90
    assert not (tmp_path / "mine/checkpoint.safetensors").exists()


def test_a_checkpoint_is_never_unpickled(cli, tmp_path, two_classes):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/checkpoint.safetensors").write_bytes(pickle.dumps({"weights": []}))
    status, _, errors = cli("train", two_classes, "--out", "mine")
    assert (status, "not a whole safetensors file" in errors) == (2, True)


def test_a_pruned_model_is_smaller_and_can_be_continued(cli, tmp_path, two_classes):
    assert cli("train", two_classes, "--start", "vegetables", "--minutes", 0.02, "--prune", "--out", "half")[0] == 0
    assert cli("train", two_classes, "--start", "half", "--minutes", 0.02, "--out", "more")[0] == 0
    whole, half, more = (
        (folder / "detector.onnx").stat().st_size
        for folder in (Model.load("vegetables").folder, tmp_path / "half", tmp_path / "more")
    )
    assert half == more < 0.6 * whole
