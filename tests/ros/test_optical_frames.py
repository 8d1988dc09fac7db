"""A camera 1 m above the base looks along its x axis, whatever its images are stamped with."""

import numpy as np
import pytest
from ros_bags import SMALL, TO_OPTICAL, header, image, info, link, read, rgbd, save, tf
from support import spheres_frame

from fastfruit.camera.transforms import moved, rigid

MOUNT = link("base", "camera_link", z=1)
AHEAD_AND_RIGHT_M = np.array([0.2, 0, 2])


def first_frame(path, frame_id, *links, topic="/tf_static", **settings):
    return read(save(path / "bag", [(topic, tf(*links)), *rgbd(range(1), frame_id)]), **settings)[0][0]


@pytest.mark.parametrize("topic", ["/tf_static", "/tf"])
@pytest.mark.parametrize(
    ("frame_id", "links", "published"),
    [
        ("camera_optical", [link("camera_link", "camera_optical", TO_OPTICAL)], "camera_optical"),
        ("camera_link", [link("camera_link", "camera_optical", TO_OPTICAL)], "camera_optical"),
        ("/camera_link", [link("camera_link", "color_optical", TO_OPTICAL, y=0.015)], "camera_link_optical"),
        ("bot/rgbd", [link("camera_link", "bot/rgbd"), link("camera_link", "an_optical", TO_OPTICAL)], "an_optical"),
        ("rgb_camera_link", [link("camera_link", "rgb_camera_link", TO_OPTICAL)], "rgb_camera_link"),
    ],
)
def test_tf_tells_which_axes_a_frame_has(tmp_path, frame_id, links, published, topic):
    frame = first_frame(tmp_path, frame_id, MOUNT, *links, topic=topic, base_frame="base")
    assert moved(frame.base_from_camera, AHEAD_AND_RIGHT_M) == pytest.approx([2, -0.2, 1])
    assert frame.optical_frame == published


@pytest.mark.parametrize(
    "links",
    [
        [MOUNT],
        [link("base", "camera_link", (0, 0, 0.7071, 0.7071), z=1)],
        [link("base", "camera_link", (0, 0.6, 0, 0.8), z=1)],
        [MOUNT, link("base", "another_optical", (0, 0, 0, 1), x=0.5)],
    ],
)
def test_a_frame_of_unknown_axes_gives_no_pose(tmp_path, links):
    frame = first_frame(tmp_path, "camera_link", *links, base_frame="base")
    assert (frame.base_from_camera, "add camera_link_optical to tf" in frame.no_pose) == (None, True)


def test_the_remedy_works_for_a_frame_that_is_optical(tmp_path):
    turn = (0, 0.6, 0, 0.8)
    frame = first_frame(tmp_path, "eye", link("base", "eye", turn), link("eye", "eye_optical"), base_frame="base")
    assert (frame.base_from_camera, frame.optical_frame) == (pytest.approx(rigid([0, 0, 0, *turn], "")), "eye")


def test_an_upright_camera_that_looks_aside_is_optical_with_a_word(tmp_path, caplog):
    frame = first_frame(tmp_path, "side_eye", link("base", "side_eye", (-0.7071, 0, 0, 0.7071)), base_frame="base")
    assert moved(frame.base_from_camera, AHEAD_AND_RIGHT_M) == pytest.approx([0.2, 2, 0], abs=1e-6)
    assert "side_eye is taken to be an optical frame" in caplog.text


def test_optical_coordinates_never_carry_a_body_frames_name(tmp_path):
    assert first_frame(tmp_path, "camera_link", MOUNT).optical_frame == "camera_link_optical"


@pytest.mark.parametrize("has_optical", [True, False])
def test_depth_is_registered_between_two_body_frames(tmp_path, has_optical):
    color, depth = header(0, "camera_link"), header(0, "depth_link")
    links = [link("camera_link", "depth_link", y=-0.05), link("camera_link", "camera_optical", TO_OPTICAL)]
    messages = [
        ("/tf_static", tf(*links[: 1 + has_optical])),
        ("/c/color/camera_info", info(color, SMALL)),
        ("/c/depth/camera_info", info(depth, SMALL)),
        ("/c/color/image_raw", image(color, np.zeros((48, 64, 3), "u1"), "bgr8")),
        ("/c/depth/image_raw", image(depth, spheres_frame([(0, 0, 0.5)], 80, SMALL).depth, "32FC1")),
    ]
    if not has_optical:
        with pytest.raises(ValueError, match="may be a body frame"):
            read(save(tmp_path / "bag", messages))
        return
    (frame,), _ = read(save(tmp_path / "bag", messages))
    rows, columns = np.nonzero((frame.depth > 0) & (frame.depth * frame.depth_unit_m < 1))
    assert (columns.mean(), rows.mean()) == pytest.approx((31.5 + 60 * 0.05 / 0.48, 23.5), abs=0.7)
