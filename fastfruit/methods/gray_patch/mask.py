"""The paper's own steps: colours in a cone, k-means on their patches, and the clusters that are fruit."""

from typing import NamedTuple

import cv2
import numpy as np

from fastfruit import kernels
from fastfruit.arrays import Array
from fastfruit.methods import classifier, evidence, regions

HALF_ANGLE_DEG = 65  # wide enough for the yellow and the magenta of a red apple; the clusters part it from wood
KNEE = 0.15  # a saturation: stronger colours are drawn together, so that light and shade share a cluster
MIN_SATURATION = 0.03  # the cone has no floor, and admits a grey wall under a warm lamp
CLUSTERS = 5
PATCH_PX = 3
GRID = 256  # cells along the long side, on which the clusters are parted into regions
BLEND = 0.04  # of the sum of two colours: a smaller difference is shading
GLARE_SHARE = 0.25  # of a region: larger holes are background between fruit
MIN_RIM_COLOR = 60  # of the 190 levels that the most vivid colour spans
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


class Regions(NamedTuple):
    """The connected pieces of the clusters, on a grid of every `step`th pixel."""

    step: int
    ids: Array
    clusters: Array  # for each region
    saturations: Array
    features: Array


def fruit_clusters(color: Array, colors: Array, hue_deg: float) -> Array:
    """1 in those pieces of the clusters that are fruit. There may be none."""
    labels = patch_clusters(colors)
    found = describe_regions(color, labels, hue_deg)
    is_fruit = classifier.shipped("gray-regions").logits(found.features) > 0
    is_fruit &= found.saturations > MIN_SATURATION
    # A bit for each cluster. A pixel is fruit if its cluster is so in one of the four cells around it.
    bits = (is_fruit << found.clusters).astype(np.uint8).take(found.ids)
    bits[:-1] |= bits[1:]
    bits[:, :-1] |= bits[:, 1:]
    allowed = cv2.resize(bits, None, fx=found.step, fy=found.step, interpolation=cv2.INTER_NEAREST)
    return np.asarray(allowed[: len(labels), : labels.shape[1]] >> labels & 1)


def patch_clusters(colors: Array) -> Array:
    return kernels.patch_kmeans(colors, CLUSTERS, PATCH_PX)


def describe_regions(color: Array, labels: Array, hue_deg: float) -> Regions:
    """Fruit is near the hue and thick, or blends into such a region. A shadow or a twig meets it at a sharp edge."""
    step = -(-max(labels.shape) // GRID)
    cells = np.ascontiguousarray(color[::step, ::step])
    ids, clusters = _connected(np.ascontiguousarray(labels[::step, ::step]))
    means = kernels.mean_colors(cells, ids)
    saturation, brightness = evidence.saturations(means[:, :3], hue_deg)
    own, other, blends = _contacts(ids, cells)
    area, count = means[:, 3], len(means)
    on_border = np.bincount(np.concatenate([ids[0], ids[-1], ids[:, 0], ids[:, -1]]), minlength=count)
    perimeter = np.bincount(own, minlength=count) + on_border
    strength = np.tanh((saturation.real - np.abs(saturation.imag)) / KNEE)
    looks = np.array([
        np.tanh(saturation.real / 0.3), np.arctan2(saturation.imag, saturation.real + 0.01).clip(-1.5, 1.5),
        strength, np.tanh(area / perimeter / 2),
    ])  # fmt: skip
    near = strength.clip(0)[other]
    around = [
        np.bincount(own, part, count) / perimeter for part in (near, blends, blends * near, looks[3, other] * near)
    ]
    members = (clusters == np.arange(CLUSTERS)[:, None]) * area
    wholes = looks @ members.T / members.sum(axis=1).clip(1)
    alone = [brightness / 255, np.log(area).clip(max=6), on_border / perimeter, np.full(count, wholes[2].max())]
    return Regions(step, ids, clusters, np.abs(saturation), np.vstack([looks, *alone, *around, wholes[:, clusters]]).T)


def _contacts(ids: Array, cells: Array) -> tuple[Array, Array, Array]:
    """Both ways, for neighbouring cells of two regions: those regions, and 1 for a smooth blend or 0 for an edge."""
    flat, width = ids.ravel(), ids.shape[1]
    sideways = np.flatnonzero(np.diff(ids, axis=1, append=ids[:, -1:]))
    down = np.flatnonzero(flat[width:] != flat[:-width])
    first, second = np.append(sideways, down), np.append(sideways + 1, down + width)
    before, after = (cells.reshape(-1, 3).take(index, axis=0).astype(np.float32) for index in (first, second))
    ones = np.ones(3, np.float32)
    blends = np.exp(-(np.abs(before - after) @ ones) / (BLEND * ((before + after) @ ones + 200)))
    first, second = flat.take(first).astype(np.intp), flat.take(second).astype(np.intp)
    return np.append(first, second), np.append(second, first), np.append(blends, blends)


def _connected(grid: Array) -> tuple[Array, Array]:
    """Each cell's region, and each region's cluster."""
    ids, counts = np.full(grid.shape, -1, np.int32), [0]
    for cluster in range(CLUSTERS):
        member = grid == cluster
        count, numbers = cv2.connectedComponents(member.view(np.uint8), connectivity=4)
        np.add(numbers, sum(counts) - 1, out=ids, where=member)
        counts.append(count - 1)
    return ids, np.repeat(np.arange(CLUSTERS), counts[1:])


def cleaned(mask: Array, colors: Array, allied: Array) -> Array:
    """A patch at the rim is partly background, and glare has no hue: both are in other clusters, and are given back."""
    rim = np.flatnonzero(cv2.dilate(mask, _CROSS) > mask)
    mask.ravel()[rim] = np.ptp(colors.reshape(-1, 3).take(rim, axis=0), axis=1) > MIN_RIM_COLOR
    mask = regions.fill_holes(mask, GLARE_SHARE) & allied
    return kernels.upper_approximation(kernels.lower_approximation(mask, 5), 5).view(np.uint8)
