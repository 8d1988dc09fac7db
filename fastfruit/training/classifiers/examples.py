"""What each method's own steps find in images whose fruit is known."""

import itertools
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from fastfruit import kernels
from fastfruit.arrays import Array
from fastfruit.camera.model import Camera
from fastfruit.config import Config
from fastfruit.formats import palettes
from fastfruit.formats.patch import Patch
from fastfruit.frame import Frame
from fastfruit.methods import depth_peaks, gray_patch, thermal
from fastfruit.methods.gray_patch import mask as masks
from fastfruit.methods.gray_patch.hue import HUES_DEG
from fastfruit.methods.rough_edge.window import CLUSTERS, Window, describe_clusters
from fastfruit.methods.thermal.warm_regions import find_warm_regions
from fastfruit.scenes import View, heat
from fastfruit.trace import Trace
from fastfruit.training.classifiers import photos, scenes
from fastfruit.training.classifiers.perceptron import Examples

COLLAGES = 1000
RED = HUES_DEG["red"]
MIN_VISIBLE = 0.3  # a fruit that is more hidden is neither wanted nor wrong
NO_FRUIT_WEIGHT = 4  # of a thing that is no fruit nor leaf: a robot must not reach for it
RED_THING_WEIGHT = 30  # rooms hold far more red things, and odder ones, than these scenes
_ORDERS = ([0, 1, 2], [2, 1, 0], [0, 2, 1])  # of the channels: red stays, or blue or green becomes red


class Shown(NamedTuple):
    color: Array
    ids: Array  # each pixel's fruit, or 0
    complete: bool = True  # all of its fruit is labelled


def red_pictures(train: Path, close_ups: list[View]) -> list[Shown]:
    """Trees, things that are no fruit, and rendered scenes; then apples pasted on photos."""
    rng = np.random.default_rng(0)
    trees = list(photos.labelled(train / "apples-latvia", "81_"))
    cutouts = photos.red_cutouts([*trees, *photos.labelled(train / "apples-shop")])
    backgrounds = [color for name in photos.BACKGROUNDS for color, _ in photos.labelled(train / name)]
    plain = [
        *(Shown(*photos.with_ids(*tile), complete=False) for tile in trees),
        *(Shown(*photos.with_ids(color, [])) for color in backgrounds),
        *(Shown(view.color, view.ids.astype(np.uint8)) for view in 5 * close_ups),
        *(Shown(*photos.collage(rng, cutouts, backgrounds)) for _ in range(COLLAGES)),
    ]
    return [one._replace(color=scenes.as_photo(one.color, rng)) if rng.random() < 0.6 else one for one in plain]


def still_lifes(views: list[View]) -> list[Shown]:
    return [Shown(view.color, view.ids.astype(np.uint8)) for view in views if not view.on_soil.any()]


def green_pictures(train: Path) -> list[Shown]:
    return [Shown(*photos.with_ids(*tile), complete=False) for tile in photos.labelled(train / "apples-latvia", "76_")]


def reddish(views: list[View], shown: list[Shown]) -> list[Shown]:
    """Under a camera's reddish cast, bark, soil and the gaps between leaves have the hue."""
    rng = np.random.default_rng(0)
    trees = [Shown(view.color, view.ids.astype(np.uint8)) for view in views if view.on_soil.any()]
    return [
        one._replace(color=cv2.transform(one.color, np.diag(rng.uniform([1.1, 0.95, 1.15], [1.4, 1, 1.4]))))
        for one in trees + 4 * [one for one in shown if not one.ids.any()][::5]
    ]


def gray_regions(shown: Iterable[Shown]) -> Examples:
    """Each weighs as its share of the fruit's area. The mask is of a hue: what else is red counts little here, and
    is for the circles' classifier.
    """
    rng = np.random.default_rng(0)
    for whole in shown:
        for color, ids, complete in (whole, _closer(whole, rng)) if whole.ids.any() else (whole,):
            labels = masks.patch_clusters(kernels.cone_colors(color, RED, masks.HALF_ANGLE_DEG, masks.KNEE)[0])
            found = masks.describe_regions(color, labels, RED)
            areas = np.bincount(found.ids.ravel())
            on_fruit = np.bincount(found.ids[ids[:: found.step, :: found.step] > 0], minlength=len(areas))
            weights, is_fruit = (
                np.abs(2 * on_fruit - areas) / (on_fruit.sum() + 0.01 * areas.sum()),
                2 * on_fruit > areas,
            )
            redness = found.features[:, 2]
            weights = weights if ids.any() else weights / 20
            rows = (rng.random(len(areas)) < 100 * weights) & (is_fruit | (redness < 0.8))
            trust = np.where(is_fruit, 1, (1 if complete else 0.4) * np.where(redness > 0.3, 0.2, 0.7))
            yield (
                found.features[rows],
                is_fruit[rows],
                (weights.clip(1 / 100, 0.5) * trust * (1 if ids.any() else 0.2))[rows],
            )


def _closer(whole: Shown, rng: np.random.Generator) -> Shown:
    """A part about some fruit, in more vivid colours. Some fruit is made pale, and some ground brown."""
    rows, columns = np.nonzero(whole.ids)
    side, pixel = int(min(whole.ids.shape) * rng.uniform(0.5, 0.9)), rng.integers(len(rows))
    top, left = np.clip(
        np.array([rows[pixel], columns[pixel]]) - rng.integers(side, size=2), 0, np.subtract(whole.ids.shape, side)
    )
    part = np.s_[top : top + side, left : left + side]
    color, ids = scenes.as_photo(whole.color[part], rng, vivid=0.8), whole.ids[part]
    if rng.random() < 0.35:
        wood = np.exp(-rng.uniform(0.15, 0.8) * np.array([rng.uniform(1.4, 2.2), 1, 0]))
        grain = cv2.resize(rng.normal(0, 0.12, (rng.integers(5, 40), 5)), ids.shape)[..., None]
        ground = color.mean(axis=2, keepdims=True) * wood * np.exp(grain * [1, 1.3, 0.5]) * rng.uniform(0.3, 1)
        color = np.where(ids[..., None] > 0, color, ground.clip(0, 255))
    bloom = np.append(0, rng.uniform(-0.8, 0.65, 255).clip(0)).astype(np.float32)[ids][..., None]
    return Shown((color * (1 - bloom) + color[..., 2:] * bloom).astype(np.uint8), ids, whole.complete)


def _crimson(whole: Shown, rng: np.random.Generator) -> Shown:
    """Other cultivars are bluer, and some cameras show leaves nearly grey."""
    color = whole.color.astype(np.float32)
    gray = color.mean(axis=2, keepdims=True)
    color = gray + (color - gray) * np.where(whole.ids[..., None] > 0, rng.uniform(0.9, 1.8), rng.uniform(0.25, 0.9))
    color[..., 0] += rng.uniform(0, 0.5) * (color[..., 2] - color[..., 1]).clip(0)
    return whole._replace(color=color.clip(0, 255).astype(np.uint8))


def gray_circles(shown: Iterable[Shown]) -> Examples:
    """Things that are no fruit are also shown in other colours. A speck counts little."""
    rng = np.random.default_rng(0)
    for one in shown:
        if one.ids.any():
            others = [_closer(one, rng), one._replace(color=scenes.as_photo(one.color, rng, vivid=0.8))]
            others += [] if one.complete else [_crimson(one, rng) for _ in range(3)]
        else:
            others = [one._replace(color=scenes.as_photo(one.color[..., order], rng, vivid=0.8)) for order in _ORDERS]
        for color, ids, complete in (one, *others):
            found, features = gray_patch.describe_circles(color, gray_patch.fruit_mask(color, RED, Trace())[0], RED)
            shares, is_whole = _on_fruit(found, ids)
            rows = is_whole | (shares > 0.8) | (complete & (shares < 0.2))
            weights = np.where(is_whole, 1, 1.5) * (found[:, 2] / 9).clip(max=1) ** 2
            yield features[rows], is_whole[rows], weights[rows]


def gray_reliefs(views: Iterable[View], shown: Iterable[Shown]) -> Examples:
    """Rendered things take turns at being red. Photos with made-up depth bring real colours."""
    rng = np.random.default_rng(0)
    for view in views:
        for order in _ORDERS[: 1 if view.on_soil.any() else None] * 2:
            frame = scenes.sensed(view, rng, stereo=rng.random() < 0.7)
            color = np.where(view.ids[..., None] > 0, frame.color, frame.color[..., order])
            yield _with_relief(replace(frame, color=color), view.ids, RED_THING_WEIGHT)
        for _ in range(0 if view.on_soil.any() else 3):
            frame = scenes.sensed(scenes.reddened(view, rng), rng, stereo=rng.random() < 0.8)
            yield _with_relief(frame, view.ids, RED_THING_WEIGHT)
    for one in shown:
        for color, ids, _ in [one] if one.complete else [_crimson(one, rng) for _ in range(2)]:
            frame = scenes.with_soft_depth(color, ids, rng)
            if min(frame.color.shape[:2]) > 50:
                small = cv2.resize(ids, frame.color.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
                yield _with_relief(frame, small, RED_THING_WEIGHT * one.complete)


def _with_relief(frame: Frame, ids: Array, weight: float) -> tuple[Array, Array, Array]:
    """`weight` is that of a circle on no fruit."""
    found, features = gray_patch.describe_circles(frame.color, gray_patch.fruit_mask(frame.color, RED, Trace())[0], RED)
    rows, features = gray_patch.describe_relief(frame, found, features, 1)
    shares, is_whole = _on_fruit(found[rows], ids)
    return features, is_whole, np.where(shares < 0.2, weight, 1) * (found[rows, 2] / 8).clip(max=1) ** 2


def rendered_bumps(views: Iterable[View]) -> Examples:
    rng = np.random.default_rng(0)
    for view in views:
        boxes = np.array([fruit.whole_box for fruit in view.fruits]).reshape(-1, 4)
        in_sight, is_tree = np.array([fruit.visible >= MIN_VISIBLE for fruit in view.fruits], bool), view.on_soil.any()
        for stereo in (False, False, False, True) if is_tree else (False, True, True, True):
            found = depth_peaks.find_bumps(scenes.sensed(view, rng, stereo=stereo), 1, Trace())
            yield _judged(found, boxes, in_sight, 0.4 if is_tree else NO_FRUIT_WEIGHT)


def flat_bumps(count: int = 300) -> Examples:
    """A round tag before a wall, and the bowl that it would be if it were hollow, both in the wall's colour."""
    rng = np.random.default_rng(0)
    for _ in range(count):
        range_m, radius_px = rng.uniform(0.5, 1.2), rng.uniform(10, 26)
        focal_px = radius_px * range_m / rng.uniform(0.026, 0.046)
        reach2 = (np.square(np.mgrid[-48:48, -48:48] + rng.uniform(-8, 8, (2, 1, 1))).sum(axis=0)) / radius_px**2
        hollow_m = rng.choice([0, 0, 0.035]) * np.sqrt((1 - reach2).clip(0))
        depth_m = np.where(reach2 < 1, range_m + hollow_m, range_m + rng.uniform(0, 0.9))
        depth_m += rng.choice([0, 0.0015]) * rng.standard_normal(depth_m.shape)
        color = np.full((96, 96, 3), rng.uniform([20, 90, 60], [80, 200, 200]), np.uint8)
        frame = Frame(color, depth_m.astype(np.float32), Camera(96, 96, focal_px, focal_px, 48, 48))
        yield _judged(depth_peaks.find_bumps(frame, 1, Trace()), np.zeros((0, 4)), np.zeros(0, bool), 1)


def photo_bumps(shown: Iterable[Shown]) -> Examples:
    """Real colours, which must decide where the depth is soft."""
    rng = np.random.default_rng(0)
    for color, ids, complete in shown:
        frame = scenes.with_soft_depth(color, ids, rng)
        if min(frame.color.shape[:2]) > 50:
            boxes = np.array([box for box, _ in _fruit_of(ids)]).reshape(-1, 4) * (len(frame.color) / len(color))
            found = depth_peaks.find_bumps(frame, 1, Trace())
            yield _judged(found, boxes, np.ones(len(boxes), bool), 1 if complete else 0.3)


def _judged(found: depth_peaks.Bumps, boxes: Array, wanted: Array, weight: float) -> tuple[Array, Array, Array]:
    """`weight` is that of a circle on no fruit. One that is half on a fruit is left out."""
    centers, radii = (boxes[:, :2] + boxes[:, 2:] - 1) / 2, (boxes[:, 2:] - boxes[:, :2]).mean(axis=1) / 2
    own = found.fits["circle"][:, None]
    off = (np.linalg.norm(own[..., :2] - centers, axis=2) + np.abs(own[..., 2] - radii)) / radii
    is_fruit = (off[:, wanted] < 0.55).any(axis=1)
    rows = is_fruit | (off > 0.85).all(axis=1)
    return found.features[rows], is_fruit[rows], np.where(is_fruit, 1, weight)[rows]


def rough_clusters(shown: Iterable[Shown], views: list[View]) -> Examples:
    """In boxes that err as a detector's do. Half of the rendered ones also hold the hidden part."""
    rng = np.random.default_rng(0)
    cases = [(color, ids, box) for color, ids, _ in shown for box, _ in _fruit_of(ids)[:1]]
    for view in 3 * views:
        color = scenes.as_photo(view.color, rng)
        haze = rng.uniform(0, 0.5) * rng.integers(2)  # as against the sun
        color = (
            cv2.GaussianBlur(color, (0, 0), rng.uniform(0.3, 1)) * (1 - haze) + haze * rng.uniform(130, 200, 3)
        ).astype(np.uint8)
        visible = {number: box for box, number in _fruit_of(view.ids)}
        for fruit in view.fruits:
            if fruit.visible >= MIN_VISIBLE:
                whole = np.clip(fruit.whole_box, 0, 2 * scenes.SIZE)
                cases.append((color, view.ids, whole if rng.random() < 0.5 else visible[fruit.id]))
    for color, ids, box in cases:
        sides = box[2:] - box[:2]
        window = Window.around(color, box + rng.normal(0, 0.05, 4) * np.tile(sides, 2))
        if sides.min() >= 14 and window.shrink == 1:
            labels, features = describe_clusters(window)
            in_box = Patch(box[0], box[1], np.ones(sides[::-1], bool)).within(
                window.left, window.top, window.left + labels.shape[1], window.top + len(labels)
            )
            on_fruit = ids[window.top :, window.left :][: len(labels), : labels.shape[1]][in_box] > 0
            for is_fruit, pixels in ((True, on_fruit), (False, ~on_fruit)):
                shares = np.bincount(labels[in_box][pixels], minlength=CLUSTERS) / max(len(pixels), 1)
                yield features, np.full(CLUSTERS, is_fruit), shares


def thermal_circles(views: Iterable[View], shown: Iterable[Shown]) -> Examples:
    """Fruit on trees and among warm things; and photos without fruit, whose brightness stands in for heat."""
    rng, method = np.random.default_rng(0), thermal.Thermal(Config(method="thermal"))
    rendered = (
        (heat.thermal_frame(scenes.warmed(view, rng), style), view.ids) for view in views for style in heat.STYLES
    )
    others = ((scenes.as_thermal(color, rng), ids) for color, ids, _ in shown if not ids.any())
    for frame, ids in itertools.chain(rendered, others):
        if frame.temperatures_c is not None or palettes.recognize(frame.color):
            warm = find_warm_regions(frame, Trace())
            mask = (method.score_pixels(warm) >= 255 * Config().min_score).view(np.uint8)
            found, features = thermal.describe_circles(mask, warm)
            is_whole = _on_fruit(found * warm.shrink, ids)[1]
            yield features, is_whole, np.where(is_whole, 1, 0.5)


def _fruit_of(ids: Array) -> list[tuple[Array, int]]:
    """The box of each one's visible part, and its number."""
    numbers = np.flatnonzero(np.bincount(ids.ravel())[1:]) + 1
    rectangles = (cv2.boundingRect((ids == number).view(np.uint8)) for number in numbers)
    return [
        (np.array([x, y, x + width, y + height]), number)
        for (x, y, width, height), number in zip(rectangles, numbers.tolist(), strict=True)
    ]


def _on_fruit(found: Array, ids: Array) -> tuple[Array, Array]:
    """For each circle: the share of it that its likeliest fruit fills, and whether it is that fruit."""
    areas, shares, is_whole = np.bincount(ids.ravel()), np.zeros(len(found)), np.zeros(len(found), bool)
    for row, (x, y, radius) in enumerate(np.rint(found).astype(int).tolist()):
        left, top = max(x - radius, 0), max(y - radius, 0)
        window = ids[top : max(y + radius + 1, 0), left : max(x + radius + 1, 0)]
        if window.any():
            disc = cv2.circle(np.zeros(window.shape, np.uint8), (x - left, y - top), radius, (1,), cv2.FILLED)
            counts = np.bincount(window[disc != 0], minlength=2)
            best = counts[1:].argmax() + 1
            shares[row] = counts[best] / max(counts.sum(), 1)
            is_whole[row] = shares[row] > 0.4 and counts[best] > 0.4 * areas[best]
    return shares, is_whole
