"""Rendered stand-ins for the papers' own images. Training never sees these seeds."""

from collections.abc import Iterator
from dataclasses import replace

from fastfruit import Camera
from fastfruit.scenes import Light, View, greenhouse, orchard

KINECT_V2 = Camera(512, 424, 365, 365, 255.5, 211.5)
CLOSE_UP = Camera(1000, 750, 950, 950, 499.5, 374.5)
LIGHTS = {
    "shadow": Light((-0.75, -0.6, -0.25), (1.2, 1.35, 1.45), (0.45, 0.4, 0.35)),
    "glare": Light((-0.1, -0.25, -0.95), (2.0, 2.1, 2.2), (0.85, 0.8, 0.75)),
    "both": Light((-0.55, -0.5, -0.65), (2.2, 2.3, 2.4), (0.4, 0.35, 0.3)),
}


def green_apples(count: int) -> Iterator[View]:
    """From a Kinect v2's nearest range, 0.5 m, to 1.2 m."""
    for index in range(count):
        distance_m = 0.5 + index % 8 / 10
        scene = orchard(5000 + index, distance_m=distance_m, length_m=1.6 * distance_m, fruit_per_m2=9, redness=-0.3)
        yield scene.render(KINECT_V2)


def red_close_ups(light: str, count: int) -> Iterator[View]:
    """Ripe apples 30 to 60 cm away."""
    for index in range(count):
        scene = orchard(6000 + index, distance_m=0.3 + index % 4 / 10, length_m=0.8, fruit_per_m2=16, redness=1.05)
        yield replace(scene, light=LIGHTS[light]).render(CLOSE_UP)


VEGETABLE_CAMERA = Camera(640, 480, 582, 582, 319.5, 239.5)
VEGETABLE_SIZES_MM = {  # the keypoints paper's Table 1: diameter and length
    "cucumber": ((34.53, 263.54), (29.03, 236.96), (27.36, 245.13)),
    "eggplant": ((50.28, 179.22), (77.37, 140.64), (41.31, 229.05)),
    "tomato": ((84.36, 65.17), (78.10, 54.28), (83.79, 65.81)),
    "pepper": ((76.41, 80.34), (75.84, 79.49), (75.55, 80.17)),
}


def vegetables(label: str, distance_m: float, count: int, *, together: bool) -> Iterator[View]:
    """The paper's three of a kind, one at a time or side by side."""
    sizes_mm = [(label, *size) for size in VEGETABLE_SIZES_MM[label]]
    for seed in range(8000, 8000 + count):
        shown = sizes_mm if together else [sizes_mm[seed % 3]]
        yield greenhouse(seed, distance_m=distance_m, sizes_mm=shown).render(VEGETABLE_CAMERA)
