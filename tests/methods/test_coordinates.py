"""No shift between the networks' grids and the image, whatever its size. The networks here are stand-ins."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from fastfruit import Frame
from fastfruit.config import Config
from fastfruit.crops import Crop
from fastfruit.inference.layout import STRIDE, ModelInfo
from fastfruit.inference.pyramid import Pyramid
from fastfruit.methods.learned.detector import ModelDetector
from fastfruit.methods.learned.mask_network import MaskNetwork
from fastfruit.methods.learned.naming import as_crops


def centroid(weights):
    moments = cv2.moments(weights.astype(np.float32))
    return np.array([moments["m10"], moments["m01"]]) / moments["m00"]


def model_of(network):
    network.device = "cpu"
    return SimpleNamespace(info=ModelInfo(1, ("disc",)).migrated(), network=lambda *_: network)


def find_the_bright_disc(images):
    bright = images[0, ..., 1] / 255
    logits = np.full((1, 1, *(np.array(bright.shape) // STRIDE)), -9, np.float32)
    boxes = np.zeros((1, 4, *logits.shape[2:]), np.float32)
    if not bright.any() or bright[[0, -1]].any() or bright[:, [0, -1]].any():  # a tile without it, or with a part
        return [logits, boxes]
    middle = (centroid(bright) + 0.5) / STRIDE
    column, row = middle.astype(int)
    logits[0, 0, row, column] = 5
    boxes[0, :, row, column] = [
        *(middle - [column, row] - 0.5),
        *[np.log(2 * np.sqrt(bright.sum() / np.pi) / STRIDE)] * 2,
    ]
    return [logits, boxes]


def outline_what_is_bright(crops):
    return [np.full((len(crops), 1), 5, np.float32), np.repeat(crops[:, None, ..., 1] - np.float32(127.5), 2, axis=1)]


@pytest.mark.parametrize("size", [(1920, 1080), (980, 566), (567, 981), (4001, 3001)])
@pytest.mark.parametrize("place", [(0.5, 0.5), (0.07, 0.07), (0.93, 0.93), (0.93, 0.07)])
def test_a_known_mask_comes_back_in_place(size, place):
    center, radius = np.round(np.multiply(size, place)).astype(int), min(size) // 18
    picture = Pyramid(cv2.circle(np.zeros((size[1], size[0], 3), np.uint8), center.tolist(), radius, (255,) * 3, -1))
    frame, naming = Frame(picture.halved(0)[0]), as_crops(["disc"], {"disc": Crop()})
    boxes = ModelDetector(model_of(find_the_bright_disc), naming, Config())(frame, picture).corners
    maps = MaskNetwork(model_of(outline_what_is_bright), Config())(picture, boxes)
    masks, outlines = maps.decode(frame.color, spheres=True)
    tolerance_px = max(0.3, radius / 150)
    np.testing.assert_allclose(boxes.reshape(2, 2).mean(axis=0) - 0.5, center, atol=tolerance_px)
    np.testing.assert_allclose(centroid(masks[0]) + masks.boxes[0, :2], center, atol=tolerance_px)
    np.testing.assert_allclose((outlines[0].min(axis=0) + outlines[0].max(axis=0)) / 2, center, atol=2 * tolerance_px)


@pytest.mark.parametrize("window", [(-7.3, -2.6, 0.4), (60.2, 31.9, 1.5), (-20.5, 10, 5.3), (500, 0, 1)])
def test_crops_match_opencvs_warp(window):
    picture = Pyramid(cv2.resize(np.random.default_rng(0).integers(0, 256, (30, 40, 3), np.uint8), (101, 75)))
    x, y, step = window
    expected = picture.warp(np.array([[step, 0, x], [0, step, y]]), (40, 40))
    np.testing.assert_allclose(picture.crops(np.array([window], np.float32), 40)[0, ..., :3], expected, atol=5)
