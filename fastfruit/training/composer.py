"""Makes up training images from real photos, pasted fruit and rendered layers."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from fastfruit.arrays import Array
from fastfruit.crops import BALL, CROPS, Crop
from fastfruit.inference.layout import LARGEST_FRUIT_PX, ModelInfo
from fastfruit.inference.pyramid import Pyramid
from fastfruit.methods.learned.views import FINEST_SCALE, whole_scale
from fastfruit.scenes.species import SPECIES
from fastfruit.training import rendered
from fastfruit.training.canvas import SIZE, Canvas
from fastfruit.training.colors import repainting, tint
from fastfruit.training.felt import felted, round_rows, with_balls
from fastfruit.training.layers import Layer
from fastfruit.training.photos import Photos, foliage_screen, is_leafy
from fastfruit.training.rendered import log_uniform

_TO_UNRIPE = np.array([[0.7, 0, 0.25], [0, 0.25, 0.72], [0, 0.25, 0.57]])  # BGR: red turns pale green


class _Mix(NamedTuple):
    recipes: tuple[float, ...]  # fractions of photos, pasted fruit, rendered plants, close-ups and clutter
    small: float  # the fraction of images with small fruit
    padded: float
    bare: float  # the fraction of backdrops without fruit
    as_labelled: float = (
        0.0  # the fraction of images whose fruit is as large as the detector will see the labelled ones
    )


_ORCHARD_MIX = _Mix((0.41, 0.2, 0.1, 0.07, 0.22), 0.45, 0.12, 0.55)
_ACCURATE_MIX = _Mix((0.5, 0.2, 0.05, 0.07, 0.18), 0.45, 0.08, 0.55)  # its backbone knows real things best
_KEYPOINTS_MIX = _Mix((0.29, 0.2, 0.22, 0.17, 0.12), 0.27, 0.12, 0.93)
_PHOTOS_MIX = _Mix((0.75, 0.15, 0.03, 0.03, 0.04), 0.2, 0.12, 0.4, 0.85)  # for a crop that cannot be rendered
MIN_PHOTO_PX = 140  # a smaller one leaves the image mostly empty
RARE_POWER = 0.8  # a class is drawn by this power of its number of photos, so that a rare one is seen enough
OTHER_CROP_WEIGHT = 0.15  # of a class that the model only tells apart from its own crops


class _Pool:
    """Reuses slow layers, and makes a new one for a share of the draws."""

    def __init__(self, rng: Generator, make: Callable[[], Layer], fresh_share: float) -> None:
        self._rng, self._make, self._fresh_share = rng, make, fresh_share
        self._layers: deque[Layer] = deque(maxlen=150)

    def draw(self, fruit_px: float) -> Layer:
        if len(self._layers) < 4 or self._rng.random() < self._fresh_share:
            self._layers.append(self._make())
        choices = [self._layers[i] for i in self._rng.integers(len(self._layers), size=8)]
        return min(choices, key=lambda layer: abs(np.log(0.85 * layer.fruit_px / fruit_px)))


class Composer:
    def __init__(self, photos: Photos, info: ModelInfo, rng: Generator) -> None:
        self._photos, self._rng, self._info, classes = photos, rng, info, info.all_classes
        renders = any(name in SPECIES for name in info.crops)
        orchard = _ACCURATE_MIX if info.quality == "accurate" else _ORCHARD_MIX
        self._mix = _KEYPOINTS_MIX if info.keypoints else orchard if renders else _PHOTOS_MIX
        shown = [{instance.label for instance in photo.instances} for photo in photos.with_fruit]
        self._by_class = [
            [photo for photo, labels in zip(photos.with_fruit, shown, strict=True) if label in labels]
            for label in range(len(classes))
        ]
        self._weights = np.array([len(photos) for photos in self._by_class]) ** RARE_POWER
        self._weights *= [1 if name in info.crops else OTHER_CROP_WEIGHT for name in classes]
        self._trees = _Pool(rng, lambda: rendered.tree_layer(rng, classes, self._species()), 0.08)
        self._tables = _Pool(rng, lambda: rendered.table_layer(rng, classes, self._species()), 0.1)
        self._balls = _Pool(rng, lambda: rendered.ball_layer(rng, classes), 0.1)
        self._leaves = _Pool(rng, lambda: rendered.leaf_layer(rng), 0.015)
        self._with_round = [photo for photo in photos.with_fruit if round_rows(photo)] * (BALL in info.other_classes)
        self._leafy = [photo for photo in photos.without_fruit if is_leafy(photo)]
        self._screens = _Pool(rng, lambda: foliage_screen(rng, self._pick(self._leafy)), 0.03)

    def sample(self) -> dict[str, Array]:
        rng = self._rng
        canvas = Canvas(*rng.integers(SIZE // 3, SIZE + 64, 2)) if self._chance(self._mix.padded) else Canvas()
        recipes = [self._photo, self._pasted, self._tree, self._close_up, self._clutter]
        recipes[rng.choice(len(recipes), p=self._mix.recipes)](canvas)
        self._plain(canvas)
        image: Array = cv2.cvtColor(canvas.bgra, cv2.COLOR_BGRA2BGR)
        if self._chance(0.35):
            jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(50, 98))])[1]
            image = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))
        return {"image": image, **canvas.targets(rng)}

    def _photo(self, canvas: Canvas) -> None:
        fruit_px = self._fruit_px()
        if self._chance(0.2):
            self._foliage(canvas, fruit_px)
        if self._chance(0.1):
            self._table(canvas, fruit_px)
        self._hang_balls(canvas, fruit_px)
        if self._with_round and self._chance(0.15):
            photo = with_balls(self._rng, self._pick(self._with_round), self._info.all_classes.index(BALL))
            self._cover(canvas, [photo], max(fruit_px, log_uniform(self._rng, 24, 70)))
        self._cover(canvas, self._by_class[self._draw(self._weights)], fruit_px)

    def _pasted(self, canvas: Canvas) -> None:
        fruit_px = self._fruit_px()
        for _ in range(self._rng.choice(4, p=[0.15, 0.35, 0.35, 0.15])):
            self._foliage(canvas, fruit_px)
        self._cutouts(canvas, fruit_px, int(self._rng.integers(1, 4 + int(300 / fruit_px))))
        self._hang_balls(canvas, fruit_px)
        if self._chance(0.3):
            self._foliage(canvas, fruit_px)
        self._backdrop(canvas, fruit_px)

    def _tree(self, canvas: Canvas) -> None:
        tree = self._trees.draw(self._fruit_px())
        fruit_px = tree.fruit_px * self._rng.uniform(0.7, 1.1)
        self._spread(canvas, tree, fruit_px)
        if self._chance(0.4):
            self._cutouts(canvas, fruit_px * 0.8, int(self._rng.integers(2, 10)))
        if self._chance(0.85):
            self._backdrop(canvas, fruit_px * 0.7)

    def _close_up(self, canvas: Canvas) -> None:
        """Some fruit are too large for the detector, which must not take their parts for small ones."""
        fruit_px = log_uniform(self._rng, 35, LARGEST_FRUIT_PX) if self._chance(0.88) else self._rng.uniform(230, 520)
        fruit_px *= 0.8 if self._info.keypoints else 1  # a long fruit reaches further than its bulk says
        if self._chance(0.2):
            self._foliage(canvas, fruit_px)
        if self._chance(0.35 if self._info.keypoints else 0.6):
            self._cutouts(canvas, fruit_px, int(self._rng.integers(1, 6)))
        else:
            self._table(canvas, fruit_px)
        if self._chance(0.45):
            self._backdrop(canvas, fruit_px)

    def _clutter(self, canvas: Canvas) -> None:
        fruit_px = self._fruit_px()
        if self._chance(0.15):
            self._foliage(canvas, fruit_px)
        if self._chance(0.4):
            self._table(canvas, fruit_px)
        self._hang_balls(canvas, fruit_px)
        for _ in range(self._rng.choice(5, p=[0.25, 0.2, 0.2, 0.2, 0.15]) if self._photos.confusing else 0):
            self._confusing(canvas)
        if self._chance(0.9):
            fruit_px = log_uniform(self._rng, 12, 90) * self._closeness()
            self._cover(canvas, self._photos.without_fruit, fruit_px, repaints=self._chance(0.5))

    def _confusing(self, canvas: Canvas) -> None:
        """One of the detector's own mistakes, with its surroundings."""
        rng, gaps = self._rng, canvas.open_pixels()
        if len(gaps) < 400:
            return
        spot, at = self._photos.confusing[rng.integers(len(self._photos.confusing))], gaps[rng.integers(len(gaps))]
        side_px = float(np.clip(spot.side_px * rng.lognormal(0, 0.45), 12, LARGEST_FRUIT_PX))
        at = at.clip(side_px / 2, SIZE - side_px / 2)
        from_photo = self._pose(spot.middle, at, side_px / spot.side_px, 0.25, stretch_sd=0.13)
        colors = tint(rng, log_uniform(rng, 0.7, 1.2), hue=0.1) @ spot.colors
        reach_px = 24 + 1.5 * side_px
        canvas.place_behind(spot.photo, from_photo, colors, within=np.array([at - reach_px, at + reach_px]))

    def _hang_balls(self, canvas: Canvas, fruit_px: float) -> None:
        if self._chance(0.16):
            balls, rng = self._balls.draw(fruit_px), self._rng
            from_layer = self._pose(
                balls.middle, rng.uniform(0.3, 0.7, 2) * SIZE, max(fruit_px, 24) / balls.fruit_px, 1
            )
            colors = tint(self._rng, log_uniform(rng, 0.6, 1.5), hue=0.08, fade=0.4)
            canvas.place_behind(balls, from_layer @ self._stretch(balls), colors)
        if self._chance(0.12):
            self._cutouts(canvas, max(fruit_px, 24), int(self._rng.integers(2, 6)), ball_fraction=0.5)

    def _as_ball(self, cutout: Layer, fraction: float) -> Layer | None:
        classes = self._info.all_classes
        is_round = 0.85 < cutout.image.width / cutout.image.height < 1.18
        if BALL in self._info.other_classes and is_round and self._chance(fraction):
            return felted(self._rng, cutout, classes.index(BALL))
        return None

    def _stretch(self, layer: Layer) -> Array:
        """A blurred or stretched ball is no lemon."""
        factor = self._rng.uniform(0.55, 1) if self._chance(0.3) else 1
        return np.array([[factor, 0, (1 - factor) * layer.middle[0]], [0, 1, 0], [0, 0, 1]])

    def _cutouts(self, canvas: Canvas, fruit_px: float, count: int, ball_fraction: float = 0.1) -> None:
        rng = self._rng
        at = rng.uniform(0, SIZE, 2)
        groups = self._photos.cutouts
        labels = np.array([group[0].instances[0].label for group in groups], int)
        weights = self._weights[labels] / np.bincount(labels)[labels] * [min(len(group), 40) for group in groups]
        for _ in range(count if groups else 0):
            touching = at + rng.normal(0, 0.6 * fruit_px, 2)
            at = touching if self._chance(0.4) else rng.uniform(0, SIZE, 2)
            cutout = self._pick(groups[self._draw(weights)])
            from_layer = self._hanging(cutout, at, fruit_px * rng.lognormal(0, 0.18) / cutout.fruit_px)
            shade = log_uniform(rng, 0.28, 0.9) if self._chance(0.4) else rng.uniform(0.8, 1.25)
            if self._chance(0.12) and self._photos.without_fruit:
                # The same edge around something else, so that a pasted edge is no clue.
                canvas.place_behind(self._decoy(cutout), from_layer, tint(self._rng, shade), labelled=False)
            elif ball := self._as_ball(cutout, ball_fraction * (fruit_px >= rendered.MIN_BALL_PX)):
                canvas.place_behind(ball, from_layer @ self._stretch(cutout), tint(self._rng, max(shade, 0.6) ** 0.5))
            else:
                canvas.place_behind(
                    cutout, from_layer, tint(self._rng, shade, hue=0.13, fade=0.45) @ self._ripeness(cutout)
                )

    def _hanging(self, cutout: Layer, at: Array, scale: float) -> Array:
        """Photos show fruit at any angle. On the plant, its top is mostly up."""
        pose = (instance := cutout.instances[0]).pose
        if pose is None or not np.isfinite(pose.points[1:3]).all() or self._chance(0.3):
            return self._pose(cutout.middle, at, scale, 0.5)
        x, y = instance.from_patch[:2, :2] @ (pose.points[2] - pose.points[1])
        angle_deg = self._rng.normal(-np.degrees(np.arctan2(x, y)), 14)
        upright = np.vstack([cv2.getRotationMatrix2D(cutout.middle.tolist(), angle_deg, 1), [0, 0, 1]])
        return np.asarray(self._pose(cutout.middle, at, scale, 0) @ upright)

    def _ripeness(self, cutout: Layer) -> Array:
        """Shops sell ripe fruit, and a plant also carries green ones."""
        name = self._info.all_classes[cutout.instances[0].label]
        if not self._chance((CROPS | self._info.crops).get(name, Crop()).unripe_fraction):
            return np.eye(3)
        return np.asarray(np.eye(3) + min(self._rng.uniform(0, 2), 1) * (_TO_UNRIPE - np.eye(3)))

    def _decoy(self, cutout: Layer) -> Layer:
        photo, shape = self._pick(self._photos.without_fruit), cutout.image.level_for(1)[0]
        middle = photo.middle * self._rng.uniform(0.5, 1.5, 2)
        view = self._pose(cutout.middle, middle, min(photo.middle) * 0.7 / cutout.fruit_px, 1)
        filling = photo.image.warp(view[:2], (shape.shape[1], shape.shape[0]))
        return replace(cutout, image=Pyramid(cv2.multiply(filling, cv2.merge([shape[..., 3]] * 4), scale=1 / 255)))

    def _foliage(self, canvas: Canvas, fruit_px: float) -> None:
        pool = self._screens if self._leafy and self._chance(0.2) else self._leaves
        layer = pool.draw(fruit_px)
        self._spread(canvas, layer, float(np.clip(fruit_px, 0.6 * layer.fruit_px, 2.2 * layer.fruit_px)))

    def _table(self, canvas: Canvas, fruit_px: float) -> None:
        self._spread(canvas, self._tables.draw(fruit_px), fruit_px)

    def _backdrop(self, canvas: Canvas, fruit_px: float) -> None:
        if self._photos.without_fruit and self._chance(self._mix.bare):
            photos = self._leafy if self._leafy and self._chance(0.5) else self._photos.without_fruit
            self._cover(canvas, photos, float(np.clip(fruit_px, 22, 70)) * self._closeness())
        else:
            self._cover(canvas, self._by_class[self._draw(self._weights)], min(fruit_px, 100))

    def _cover(self, canvas: Canvas, photos: Sequence[Layer], fruit_px: float, *, repaints: bool = False) -> None:
        for attempt in range(5 if photos else 0):
            gaps = canvas.open_pixels()
            if len(gaps) < 40:
                return
            at = gaps[self._rng.integers(len(gaps))] if attempt else None
            photo = self._pick(photos)
            least_px = photo.fruit_px * MIN_PHOTO_PX / max(photo.image.width, photo.image.height)
            self._spread(canvas, photo, max(fruit_px, least_px), at, repaints=repaints)

    def _spread(
        self, canvas: Canvas, layer: Layer, fruit_px: float, at: Array | None = None, *, repaints: bool = False
    ) -> None:
        """Scales a layer's fruit to `fruit_px`, and moves it about as far as it still covers the canvas."""
        scale = fruit_px / layer.fruit_px
        slack = np.abs(layer.middle * scale - SIZE / 2)
        middle = SIZE / 2 + self._rng.uniform(-slack, slack) if at is None else at
        colors = repainting(self._rng) if repaints else tint(self._rng, self._rng.uniform(0.8, 1.15))
        canvas.place_behind(layer, self._pose(layer.middle, middle, scale, 0.12), colors)

    def _plain(self, canvas: Canvas) -> None:
        """A wall, a table or the sky behind everything else."""
        rng = self._rng
        colors = rng.uniform(0, 255) + rng.normal(0, 25, 3) + rng.normal(0, 15, (2, 2, 1))
        bgra = np.full((2, 2, 4), 255, np.uint8)
        if self._chance(0.6):
            bgra[..., :3] = colors.clip(0, 255)
        canvas.place_behind(Layer(Pyramid(cv2.resize(bgra, (SIZE, SIZE))), [], 1), np.eye(3))

    def _pose(self, middle: Array, to: Array, scale: float, any_angle_share: float, stretch_sd: float = 0.04) -> Array:
        rng = self._rng
        angle = rng.uniform(-np.pi, np.pi) if self._chance(any_angle_share) else rng.normal(0, 0.12)
        stretch = rng.lognormal(0, stretch_sd)
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        matrix = np.eye(3)
        matrix[:2, :2] = scale * turn * [stretch if self._chance(0.5) else -stretch, 1 / stretch]
        matrix[:2, 2] = to - matrix[:2, :2] @ middle
        return matrix

    def _closeness(self) -> float:
        """A greenhouse's leaves are as large as its fruit, and a long one looks like a cucumber."""
        return log_uniform(self._rng, 1, 2.6) if self._info.keypoints else 1.0

    def _fruit_px(self) -> float:
        if self._mix.as_labelled and self._chance(self._mix.as_labelled):
            photo = self._pick(self._photos.with_fruit)
            seen_px = photo.fruit_px * max(whole_scale((photo.image.width, photo.image.height)), FINEST_SCALE)
            return float(np.clip(seen_px * self._rng.lognormal(0, 0.3), 11, 120))
        return log_uniform(self._rng, 11, 45) if self._chance(self._mix.small) else log_uniform(self._rng, 25, 120)

    def _species(self) -> str | None:
        """A class that can be rendered, if there is one."""
        weights = self._weights * [name in SPECIES for name in self._info.all_classes]
        return self._info.all_classes[self._draw(weights)] if weights.any() else None

    def _draw(self, weights: Array) -> int:
        return int(self._rng.choice(len(weights), p=weights / weights.sum()))

    def _chance(self, probability: float) -> bool:
        return bool(self._rng.random() < probability)

    def _pick(self, layers: Sequence[Layer]) -> Layer:
        return layers[int(self._rng.integers(len(layers)))]
