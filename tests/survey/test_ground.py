from dataclasses import replace

import cv2
import numpy as np
import pytest
from support import write_set
from surveys import summary, table

from fastfruit import Camera
from fastfruit.scenes import apple, orchard
from fastfruit.scenes.orchard import GROUND_Y_M
from fastfruit.survey.ground import find_ground

CAMERA = Camera(640, 640, 500, 500, 319.5, 319.5)


def looking_down(degrees, y_m=0.3):
    pose = np.eye(4)
    pose[:3, :3], pose[1, 3] = cv2.Rodrigues(np.radians([-degrees, 0, 0]))[0], y_m
    return pose


@pytest.fixture(scope="module")
def scene():
    rng, row = np.random.default_rng(0), orchard(3, distance_m=1.0, length_m=1.4)
    fallen = [apple(rng, (x_m, GROUND_Y_M - 0.04, z_m), 80) for x_m, z_m in ((-0.3, 1.0), (0, 0.9), (0.35, 1.1))]
    return replace(row, fruits=[*row.fruits, *fallen, apple(rng, (0.15, GROUND_Y_M - 0.25, 1.0), 80)])


@pytest.mark.parametrize("degrees", [5, 20, 35])
def test_the_ground_is_found_at_its_height(scene, degrees):
    ground = find_ground(scene.render(CAMERA, pose := looking_down(degrees)).frame())
    assert ground.height_m == pytest.approx(0.7, abs=0.03)
    assert ground.up @ -pose[1, :3] > np.cos(np.radians(3))


def test_a_canopy_alone_is_no_ground(scene, view):
    assert find_ground(view.frame()) is None
    assert find_ground(replace(scene, meshes=scene.meshes[:-1]).render(CAMERA, looking_down(20)).frame()) is None


def test_fallen_fruit_is_reported_apart_and_low_fruit_counts(cli, scene, tmp_path):
    write_set(tmp_path / "row", scene.render(CAMERA, pose := looking_down(20)), "abc")

    def heights_m():
        places_m = [[float(line[axis]) for axis in ("x_m", "y_m", "z_m")] for line in table(tmp_path / "s")]
        return np.sort(0.7 - np.array(places_m) @ pose[1, :3])

    cli("survey", "row", "--out", "s")
    (figures,) = summary(tmp_path / "s")["rows"]
    assert (figures["fallen"], heights_m()[0]) == (3, pytest.approx(0.25, abs=0.03))
    assert "3 more lay on the ground" in (tmp_path / "s/report.html").read_text()
    assert "1 of 1 passes are finished" in cli("survey", "row", "--out", "s", "--count-fallen")[2]
    assert (len(heights_m()), heights_m()[2]) == (figures["counted"] + 3, pytest.approx(0.04, abs=0.03))
