"""Rendered stand-ins for the papers' own pictures. Training never sees these seeds."""

from collections.abc import Iterator
from dataclasses import replace

from fastfruit import Camera
from fastfruit.scenes import Light, View, orchard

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
