import cv2
import numpy as np
import pytest
from support import CAMERA, detection, sphere, spheres_frame

from fastfruit import Camera, Frame, InputError, Registration
from fastfruit.measure.sizing import measure

LENSES = [
    Camera(848, 800, 286, 286, 423, 399, (-0.0069, 0.0436, -0.0411, 0.0077), fisheye=True),  # sees beyond 90°
    Camera(640, 480, 380, 382, 322, 236, (0.08, -0.03, 0.01, -0.002), fisheye=True),
    Camera(640, 480, 300, 300, 319.5, 239.5, fisheye=True),
]


@pytest.mark.parametrize("camera", LENSES)
def test_it_agrees_with_opencv_and_so_does_the_kernels_lens(camera):
    rays = (
        np.random.default_rng(0).uniform(-1, 1, (500, 2)) * camera.rays(np.array([10, camera.cy]))[0].clip(-2.6) * 0.9
    )
    points = np.column_stack([rays, np.ones(500)])
    coefficients, still = np.array(camera.distortion or [0.0] * 4), np.zeros(3)
    pixels = cv2.fisheye.projectPoints(points[:, None], still, still, camera.matrix, coefficients)[0][:, 0]
    assert camera.project(points) == pytest.approx(pixels, abs=1e-6)
    assert camera.rays(pixels) == pytest.approx(rays, abs=1e-4)
    lens = camera.lens()[0].tolist()
    assert Camera(camera.width, camera.height, *lens[:4], lens[4:12]).project(points) == pytest.approx(pixels, abs=0.1)
    assert np.square(rays).sum(axis=1).max() < lens[12]


@pytest.mark.parametrize("camera", LENSES)
@pytest.mark.parametrize("center_m", [(0, 0, 0.5), (0.3, -0.15, 0.4)])
def test_a_sphere_is_measured_anywhere_in_the_image(camera, center_m):
    found = measure(spheres_frame([center_m], 80, camera), detection(*sphere(center_m, 80, camera)[1:]))
    assert found.centers_m[0] == pytest.approx(center_m, abs=0.002)
    assert found.diameters_mm[0] == pytest.approx(80, abs=0.5)


@pytest.mark.parametrize(("depth_camera", "color_camera"), [(CAMERA, LENSES[0]), (LENSES[1], CAMERA)])
def test_depth_is_registered_to_and_from_it(depth_camera, color_camera):
    center_m = np.array([0.2, 0.1, 0.5])
    register = Registration(depth_camera, color_camera, [0.03, 0, 0, 0, 0, 0, 1])
    depth = spheres_frame([center_m - [0.03, 0, 0]], 80, depth_camera).depth
    frame = Frame(np.zeros((color_camera.height, color_camera.width, 3), np.uint8), *register(depth))
    found = measure(frame, detection(*sphere(center_m, 80, color_camera)[1:]))
    assert found.centers_m[0] == pytest.approx(center_m, abs=0.003)


def test_a_pinholes_coefficients_are_refused():
    with pytest.raises(InputError, match="4 numbers"):
        Camera(640, 480, 300, 300, 319.5, 239.5, (0.1, 0, 0, 0, 0), fisheye=True)
