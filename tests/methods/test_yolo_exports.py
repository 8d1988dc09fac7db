"""Real exports, beside Ultralytics' own predictor. Their weights are random, and scaled so that some cells fire."""

import os
from contextlib import ExitStack
from functools import partial

import cv2
import numpy as np
import pytest

from fastfruit import Frame, InputError, Pipeline

pytestmark = [pytest.mark.full, pytest.mark.filterwarnings("ignore")]


def export(name, picture, folder, **options):
    os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="0", YOLO_VERBOSE="0", YOLO_CONFIG_DIR=str(folder))
    import torch
    from ultralytics import YOLO
    from ultralytics.data.augment import LetterBox

    torch.manual_seed(0)
    model = YOLO(f"{name}.yaml")
    images = torch.from_numpy(cv2.dnn.blobFromImage(LetterBox(320)(image=picture), 1 / 255, swapRB=True))

    def temper(conv, _, output, bias):
        conv.weight /= (output - conv.bias[:, None, None]).abs().max() / (2 + torch.rand(1))  # no two heads tie
        conv.bias.fill_(bias)

    with torch.no_grad(), ExitStack() as hooks:
        for module in model.model.modules():
            if isinstance(module, torch.nn.BatchNorm2d):
                module.momentum, module.eps = 1.0, 0.1
        model.model.train()(images)
        for path, module in model.model.named_modules():
            if isinstance(module, torch.nn.Conv2d) and module.bias is not None:
                hooks.enter_context(module.register_forward_hook(partial(temper, bias=-1.0 if "cv3" in path else 2.5)))
        model.model.eval()(images)
    return model.export(format="onnx", imgsz=320, simplify=False, **options), YOLO


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("yolov8n", {}),
        ("yolov8n-pose", {"dynamic": True}),
        ("yolo11n", {"nms": True}),
        ("yolo11n-seg", {}),
        ("yolo26n", {"nms": False}),
        ("yolo26n-seg", {"nms": False}),
        ("yolo26n-pose", {"nms": False}),
        ("yolo26n-pose", {}),
    ],
)
def test_the_boxes_are_those_of_its_own_predictor(view, tmp_path, monkeypatch, name, options):
    monkeypatch.chdir(tmp_path)
    picture = np.ascontiguousarray(view.color[:437, :611])
    path, predictor = export(name, picture, tmp_path, **options)
    scores = predictor(path).predict(picture, conf=0.01, imgsz=320)[0].boxes.conf.numpy()
    min_score = max(float(scores[19:21].mean()), 0.26 * options.get("nms", 0))
    (theirs,) = predictor(path).predict(picture, conf=min_score, imgsz=320)
    ours = Pipeline(model=path, min_score=min_score).process(Frame(picture)).fruits
    assert len(ours) == len(theirs) > 3
    assert np.abs(np.array([fruit.box for fruit in ours]) - theirs.boxes.xyxy.numpy()).max() <= 1
    assert [fruit.label for fruit in ours] == [theirs.names[int(index)] for index in theirs.boxes.cls]
    if theirs.keypoints is not None:
        pairs = zip(ours[0].keypoints.values(), theirs.keypoints.data[0].numpy(), strict=True)
        inside = [(own, p) for own, p in pairs if p[2] > 0.5 and 0 < p[0] < 611 and 0 < p[1] < 437]
        assert all(np.abs(own.pixel - point[:2]).max() <= 1 for own, point in inside)
    if theirs.masks is not None:
        (fine,) = predictor(path).predict(picture, conf=min_score, imgsz=320, retina_masks=True)
        pairs = zip(ours, fine.masks.data.numpy() > 0, strict=True)
        same = [(mask[f.box[1] : f.box[3], f.box[0] : f.box[2]] == f.mask).mean() for f, mask in pairs]
        assert np.median(same) > 0.93
    only = Pipeline(model=path, min_score=min_score, classes=[ours[-1].label]).process(Frame(picture)).fruits
    assert [fruit.box for fruit in only] == [fruit.box for fruit in ours if fruit.label == ours[-1].label]


def test_rt_detr_gives_the_boxes_of_its_own_predictor(view, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="0", YOLO_VERBOSE="0", YOLO_CONFIG_DIR=str(tmp_path))
    import onnx
    import torch
    from ultralytics import RTDETR

    torch.manual_seed(0)
    picture, model = np.ascontiguousarray(view.color[:437, :611]), RTDETR("yolov8n-rtdetr.yaml")
    for module in model.model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
    with torch.no_grad():  # so that the scores depend on the image
        model.model.train()(torch.from_numpy(cv2.dnn.blobFromImage(picture, 1 / 255, (320, 320), swapRB=True)))
        model.model.model[-1].dec_score_head[-1].bias.fill_(-2)
    path = model.export(format="onnx", imgsz=320, simplify=False)
    scores = RTDETR(path).predict(picture, conf=0.01, imgsz=320)[0].boxes.conf.numpy()[4:30]
    min_score = float(scores[np.diff(scores).argmin() :][:2].mean())
    (theirs,) = RTDETR(path).predict(picture, conf=min_score, imgsz=320)
    expected = theirs.boxes.xyxy.numpy().clip(0, [611, 437] * 2)
    for _ in ("with the head's name", "and without it, as older exports are"):
        ours = np.array(
            [fruit.box for fruit in Pipeline(model=path, min_score=min_score).process(Frame(picture)).fruits]
        )
        assert len(ours) == len(expected) > 3
        assert np.abs(ours[:, None] - expected).max(axis=2).min(axis=0).max() <= 1
        graph = onnx.load(path)
        onnx.helper.set_model_props(graph, {p.key: p.value for p in graph.metadata_props if p.key != "head"})
        onnx.save(graph, path)


def test_a_classifier_is_refused(view, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="classify"):
        Pipeline(model=export("yolo11n-cls", view.color, tmp_path)[0])
