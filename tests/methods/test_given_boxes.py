import numpy as np
import pytest

from fastfruit import InputError, Pipeline


def test_another_detectors_boxes_stay_and_gain_sizes(pipeline, view):
    clear = [truth for truth in view.fruits if truth.visible > 0.95]
    boxes = [tuple(np.add(truth.whole_box, (-2, -1, 3, 2)).clip(0, (640, 480, 640, 480)).tolist()) for truth in clear]
    fruits = pipeline.measure(view.frame(), boxes, labels="quince").fruits
    assert [(fruit.box, fruit.label) for fruit in fruits] == [(box, "quince") for box in boxes]
    assert [fruit.diameter_mm for fruit in fruits] == pytest.approx([truth.diameter_mm for truth in clear], rel=0.09)
    assert all(fruit.mask.shape == (y1 - y0, x1 - x0) for fruit, (x0, y0, x1, y1) in zip(fruits, boxes, strict=True))


@pytest.mark.parametrize("method", ["fused", "rough-edge", "keypoints"])
def test_every_box_gives_a_fruit_even_on_bare_sky(view, method):
    pipeline, boxes = Pipeline(method=method), [(0, 0, 30, 2), (630.4, 470, 700, 500), (100, 100, 100.2, 100.2)]
    fruits = pipeline.measure(view.frame(), boxes, scores=[0.2, 0.9, 0.5], labels=["a", "b", "c"]).fruits
    assert [(fruit.label, fruit.box) for fruit in fruits] == [
        ("b", (630, 470, 640, 480)),
        ("c", (100, 100, 101, 101)),
        ("a", (0, 0, 30, 2)),
    ]
    assert not pipeline.measure(view.frame(), []).fruits


@pytest.mark.parametrize(
    ("boxes", "cause"),
    [
        ([(50, 50, 20, 20)], "not widths"),
        ([(0.1, 0.1, 0.3, 0.3)], "fractions"),
        ([(900, 0, 950, 40)], "outside"),
        ([1, 2], "N×4"),
    ],
)
def test_boxes_of_another_convention_are_refused(pipeline, view, boxes, cause):
    with pytest.raises(InputError, match=cause):
        pipeline.measure(view.frame(), boxes)


def test_a_method_without_a_mask_network_loads_no_second_model(view):
    with pytest.raises(InputError, match=r"measure with Pipeline\(\)"):
        Pipeline(method="gray-patch").measure(view.frame(), [(0, 0, 30, 30)])


def test_boxes_on_one_fruit_all_stay(pipeline, view):
    box = max(view.fruits, key=lambda truth: truth.visible).whole_box
    assert [fruit.score for fruit in pipeline.measure(view.frame(), [box] * 3, [0.1, 1, 0]).fruits] == [1, 0.1, 0]


def test_an_onnx_file_of_unknown_layout_is_named():
    from fastfruit.inference.model import Model

    with pytest.raises(InputError, match=r"outliner\.onnx: not a detection, segmentation or pose export"):
        Pipeline(model=Model.load("apple").folder / "outliner.onnx")
