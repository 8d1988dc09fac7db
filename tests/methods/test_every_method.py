import cv2
import numpy as np
import pytest

from fastfruit import Camera, Frame, InputError, Pipeline
from fastfruit.methods import METHODS, stages

STAGES = {
    "fused": ["candidates"],
    "rough-edge": ["candidates", "rough-sets"],
    "depth-peaks": ["gradient-field", "vorticity", "superpixels", "decision-graph", "clusters", "circles"],
    "gray-patch": ["color-components", "cone", "patch-clusters", "circles"],
    "thermal": ["heat", "otsu", "opened", "svm-scores"],
    "keypoints": ["candidates"],
}


@pytest.mark.parametrize("method", METHODS)
def test_the_demo_finds_fruit_and_saves_the_stages(cli, tmp_path, method):
    status, out, errors = cli("demo", "--method", method, "--stages", "--out", "saved")
    assert (status, errors) == (0, "")
    assert int(out.split()[1]) >= 3
    saved = sorted((tmp_path / "saved/stages/orchard").iterdir())
    assert [path.stem[2:] for path in saved] == STAGES[method]
    assert all(cv2.imread(str(path)).std() > 2 for path in saved)


@pytest.mark.parametrize(("method", "folder"), [("gray-patch", "masks"), ("thermal", "masks"), ("rough-edge", "edges")])
def test_a_papers_own_output_is_saved(cli, tmp_path, method, folder):
    assert cli("demo", "--method", method, "--out", "saved")[0] == 0
    assert {path.name for path in (tmp_path / "saved").iterdir()} & {"masks", "edges"} == {folder}
    saved = cv2.imread(f"saved/{folder}/orchard.png", cv2.IMREAD_UNCHANGED)
    assert saved.shape == cv2.imread("saved/pictures/orchard.jpg").shape[:2]
    assert set(np.unique(saved)) == {0, 255}


@pytest.mark.parametrize("method", ["rough-edge", "depth-peaks", "gray-patch"])
def test_nothing_is_drawn_unless_asked(view, monkeypatch, method):
    for name in dir(stages):
        if not name.startswith("__"):
            monkeypatch.delattr(stages, name)
    assert Pipeline(method=method).process(view.frame()).stages == {}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("shape", [(1, 1), (2, 3000), (3001, 1), (481, 1283)])
@pytest.mark.parametrize("draws", [False, True])
def test_blank_frames_of_any_shape_have_no_fruit(method, shape, draws):
    camera = Camera(shape[1], shape[0], 600, 600, shape[1] / 2, shape[0] / 2)
    frame = Frame(np.full((*shape, 3), 128, np.uint8), np.full(shape, 900, np.uint16), camera)
    assert Pipeline(method=method, stages=draws).process(frame).to_dict()["fruits"] == []


def test_stages_need_somewhere_to_go(cli, view):
    cv2.imwrite("a.png", view.color)
    status, _, errors = cli("run", "a.png", "--stages")
    assert status == 2
    assert "--out" in errors


@pytest.mark.parametrize("method", ["depth-peaks", "gray-patch"])
def test_millimetres_taken_for_metres_are_not_an_empty_tree(view, method):
    with pytest.raises(InputError, match="depth_unit_m"):
        Pipeline(method=method).process(Frame(view.color, view.depth_m * 1000, view.camera))
