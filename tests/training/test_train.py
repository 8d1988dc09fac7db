import json
import pickle

import pytest
from support import write_set

from fastfruit.inference.model import Model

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
    assert int(out.splitlines()[1].split("%")[0]) >= 90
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
