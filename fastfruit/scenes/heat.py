"""What a small thermal camera sees of a rendered view on a sunny morning."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.random import Generator

from fastfruit.arrays import Array
from fastfruit.camera.model import Camera
from fastfruit.formats.palettes import colorize
from fastfruit.frame import Frame
from fastfruit.scenes.orchard import orchard
from fastfruit.scenes.view import View

CAMERA = Camera(400, 300, 535, 535, 199.5, 149.5)  # the paper's image size and 41° field
SENSOR = (160, 120)
SENSOR_NOISE_C = 0.07
SKY_C = -12  # below the air
TILT_DEG = -16  # the paper's, which keeps the sky out and lets the soil in
STYLES = ("arctic-msx", "arctic", "iron-msx", "iron", "temperatures")


def temperatures_c(view: View, rng: Generator, air_c: float = 22) -> Array:
    """Each surface's warmth, varied by sun and shade. Soil is also rough, and in places as warm as fruit."""

    def noise(cell_px: int) -> Array:
        height, width = view.ids.shape
        cells = rng.standard_normal((height // cell_px + 2, width // cell_px + 2), np.float32)
        return cv2.resize(cells, (width, height), interpolation=cv2.INTER_CUBIC)

    lit = cv2.GaussianBlur(view.bgra[..., :3].max(axis=2) / np.float32(255), (0, 0), 3)
    own = rng.normal(1, 0.08, view.ids.max() + 1).astype(np.float32)[view.ids]
    warmth_c = view.warmth_c * own * (0.85 + 0.25 * lit)
    soil = view.on_soil * (rng.uniform(-2, 3) + 1.8 * noise(60) + 0.8 * noise(9) + 0.8 * noise(3))
    exact_c = air_c + np.where(view.depth_m > 0, warmth_c + soil + 0.2 * noise(25), SKY_C)
    sensed_c: Array = cv2.resize(exact_c.astype(np.float32), SENSOR, interpolation=cv2.INTER_AREA)
    sensed_c += SENSOR_NOISE_C * rng.standard_normal(sensed_c.shape, np.float32)
    return cv2.resize(sensed_c, view.ids.shape[::-1], interpolation=cv2.INTER_CUBIC)


def thermal_frame(view: View, style: str) -> Frame:
    """A palette image gets a camera's logo and colour bar, and is saved as a JPEG."""
    rng = np.random.default_rng(view.seed)
    celsius = temperatures_c(view, rng)
    if style == "temperatures":
        return Frame(colorize(celsius, "iron"), temperatures_c=celsius)
    name, _, msx = style.partition("-")
    picture = colorize(np.maximum(celsius, np.median(celsius) - 2), name)
    if msx:  # the visible camera's fine detail, embossed
        gray = cv2.cvtColor(view.color, cv2.COLOR_BGR2GRAY).astype(np.float32)
        detail = gray - cv2.GaussianBlur(gray, (0, 0), 1.2)
        picture = (picture + 1.2 * detail[..., None]).clip(0, 255).astype(np.uint8)
    picture[60:240, -16:-6] = colorize(np.linspace(1, 0, 180)[:, None] * np.ones(10), name)
    for text, place in {
        "IR CAM": (6, 290),
        f"{celsius.max():.1f}": (352, 50),
        f"{celsius.min():.1f}": (352, 262),
    }.items():
        cv2.putText(picture, text, place, cv2.FONT_HERSHEY_SIMPLEX, 0.55, (255, 255, 255), 2, cv2.LINE_AA)
    jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 92])[1]
    return Frame(np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR)))


def thermal_views(seeds: range, fruit_per_m2: float = 11) -> Iterator[View]:
    """Trees 1 to 1.5 m away, as in the paper. Soil shows through them, in about 40% of the image."""
    pose = np.eye(4)
    pose[:3, :3] = cv2.Rodrigues(np.array([np.radians(TILT_DEG), 0, 0]))[0]
    pose[1, 3] = -0.25
    for seed in seeds:
        distance_m = 1 + seed % 6 / 10
        yield orchard(seed, distance_m=distance_m, length_m=1.1 * distance_m, fruit_per_m2=fruit_per_m2).render(
            CAMERA, pose
        )
