"""Each driver's topics, and the lens that each image is given."""

import msgspec
import numpy as np
import pytest
from ros_bags import SMALL, TO_OPTICAL, header, image, info, link, read, save, tf

from fastfruit import Camera, InputError
from fastfruit.ros.topics import COMPRESSED, IMAGE, INFO, choose_topics

BENT = msgspec.structs.replace(SMALL, distortion=(-0.2, 0.05, 0.001, 0.001, 0))
WIDER = msgspec.structs.replace(SMALL, fx=52, fy=52)
PREVIEW, DOUBLE = Camera(24, 24, 30, 30, 11.5, 11.5), Camera(128, 48, 60, 60, 63.5, 23.5)
DEPTH_MM = np.random.default_rng(0).integers(500, 2000, (48, 64), "u2")
LEFT, RIGHT = "left_optical", "right_optical"

# A topic's encoding, frame and camera. The first two are the pair.
DRIVERS = {
    "zed": {
        "/zed/zed_node/rgb/image_rect_color": ("bgra8", LEFT, SMALL),
        "/zed/zed_node/depth/depth_registered": ("32FC1", LEFT, SMALL),
        "/zed/zed_node/rgb/image_rect_gray": ("mono8", LEFT, SMALL),
        "/zed/zed_node/rgb_raw/image_raw_color": ("bgra8", LEFT, BENT),
        "/zed/zed_node/left/image_rect_color": ("bgra8", LEFT, SMALL),
        "/zed/zed_node/right/image_rect_color": ("bgra8", RIGHT, SMALL),
        "/zed/zed_node/stereo/image_rect_color": ("bgra8", "center", DOUBLE),
        "/zed/zed_node/confidence/confidence_map": ("32FC1", LEFT, SMALL),
    },
    "zed without rgb": {
        "/zed/zed_node/left/image_rect_color": ("bgra8", LEFT, SMALL),
        "/zed/zed_node/depth/depth_registered": ("32FC1", LEFT, SMALL),
        "/zed/zed_node/left_raw/image_raw_color": ("bgra8", LEFT, BENT),
        "/zed/zed_node/right/image_rect_color": ("bgra8", RIGHT, SMALL),
    },
    "zed 5": {
        "/zed/zed_node/rgb/color/rect/image": ("bgra8", LEFT, SMALL),
        "/zed/zed_node/depth/depth_registered": ("32FC1", LEFT, SMALL),
        "/zed/zed_node/rgb/color/raw/image": ("bgra8", LEFT, BENT),
        "/zed/zed_node/rgb/gray/rect/image": ("mono8", LEFT, SMALL),
        "/zed/zed_node/left/color/rect/image": ("bgra8", LEFT, SMALL),
        "/zed/zed_node/right/color/rect/image": ("bgra8", RIGHT, SMALL),
    },
    "oak": {
        "/oak/rgb/image_raw": ("bgr8", "rgb_optical", BENT),
        "/oak/stereo/image_raw": ("16UC1", "rgb_optical", BENT),
        "/oak/rgb/image_rect": ("bgr8", "rgb_optical", BENT),
        "/oak/rgb/preview/image_raw": ("bgr8", "rgb_optical", PREVIEW),
        "/oak/left/image_raw": ("mono8", LEFT, WIDER),
        "/oak/right/image_raw": ("mono8", RIGHT, WIDER),
    },
    "orbbec": {
        "/camera/color/image_raw": ("rgb8", "color_optical", BENT),
        "/camera/depth/image_raw": ("16UC1", "color_optical", BENT),
        "/camera/depth/image_unaligned": ("16UC1", "depth_optical", BENT),
        "/camera/left_ir/image_raw": ("mono8", LEFT, WIDER),
        "/camera/ir/image_raw": ("16UC1", LEFT, WIDER),
    },
    "gazebo": {
        "/rgbd_camera/image": ("rgb8", "bot/link/rgbd", SMALL),
        "/rgbd_camera/depth_image": ("32FC1", "bot/link/rgbd", SMALL),
    },
    "gazebo classic": {
        "/depth_camera/image_raw": ("rgb8", "link", SMALL),
        "/depth_camera/depth/image_raw": ("32FC1", "link", SMALL),
    },
    "azure kinect": {
        "/rgb/image_raw": ("bgra8", "rgb_camera_link", BENT),
        "/depth_to_rgb/image_raw": ("32FC1", "rgb_camera_link", BENT),
        "/depth/image_raw": ("32FC1", "depth_camera_link", WIDER),
        "/rgb_to_depth/image_raw": ("bgra8", "depth_camera_link", WIDER),
    },
    "depth in the right eye": {
        "/head/right/image": ("bgr8", RIGHT, SMALL),
        "/head/range/image": ("32FC1", RIGHT, SMALL),
        "/head/left/image": ("bgr8", LEFT, SMALL),
    },
    "a detector's images beside it": {
        "/cam/color/image_raw": ("rgb8", LEFT, SMALL),
        "/cam/depth/image_raw": ("16UC1", LEFT, SMALL),
        "/cam/depth/image_color": ("rgb8", LEFT, SMALL),
        "/yolo/rgb/image": ("bgr8", LEFT, SMALL),
    },
}


def write(path, streams, *, rectified=None, model="plumb_bob", more=()):
    """Each colour image is filled with its number in the table, and all depth but the second is 0.1 m further."""
    messages, infos = list(more), {}
    for number, (topic, (encoding, frame_id, camera)) in enumerate(streams.items()):
        head, channels = header(0, frame_id), {"mono8": 1, "bgra8": 4}.get(encoding, 3)
        pixels = np.full((camera.height, camera.width, channels), number, "u1")
        if encoding in ("16UC1", "32FC1"):
            pixels = DEPTH_MM + 100 * (number > 1)
            pixels = pixels.astype("u2") if encoding == "16UC1" else pixels.astype("f4") / 1000
        infos.setdefault(
            f"{topic.rpartition('/')[0]}/camera_info", info(head, camera, rectified=rectified, model=model)
        )
        messages.append((topic, image(head, pixels, encoding)))
    return save(path, [*messages, *infos.items()])


def is_unmoved(frame):
    return frame.depth * frame.depth_unit_m == pytest.approx(DEPTH_MM / 1000)


@pytest.mark.parametrize("streams", DRIVERS.values(), ids=DRIVERS)
def test_each_driver_gives_its_colour_with_its_depth(tmp_path, streams):
    (frame,), skipped = read(write(tmp_path / "bag", streams))
    assert (frame.color.max(), is_unmoved(frame), skipped) == (0, True, [])
    assert frame.camera == next(iter(streams.values()))[2]


@pytest.mark.parametrize(
    ("color", "depth", "others"),
    [
        (
            "/camera/color/image_raw",
            "/camera/aligned_depth_to_color/image_raw",
            ["/camera/depth/image_rect_raw", "/camera/infra1/image_rect_raw", "/camera/color/image_raw/compressed"],
        ),
        ("/kinect2/qhd/image_color_rect", "/kinect2/qhd/image_depth_rect", ["/kinect2/qhd/image_mono"]),
        ("/depth_camera/color/image_raw", "/depth_camera/depth/image_raw", []),
        (
            "/c/color/image_raw/compressed",
            "/c/depth/image_raw/compressedDepth",
            ["/c/color/image_raw/compressedDepth", "/c/depth/image_raw/compressed"],
        ),
        *((*list(DRIVERS[n])[:2], list(DRIVERS[n])[2:]) for n in DRIVERS if n.startswith(("zed", "o", "azure"))),
    ],
)
def test_names_alone_find_most_drivers_topics(color, depth, others):
    offered = {name: COMPRESSED if "compressed" in name else IMAGE for name in (*others, depth, color)}
    infos = [f"{name.split('/compressed')[0].rpartition('/')[0]}/camera_info" for name in (color, depth)]
    assert choose_topics(offered | dict.fromkeys(infos, INFO))[:4] == (color, infos[0], depth, infos[1])


@pytest.mark.parametrize("kinds", [["color"], ["color", "depth"]])
@pytest.mark.parametrize("other", ["/left2", "/left/wrist", "/right"])
def test_two_cameras_need_a_prefix(kinds, other):
    offered = {f"{camera}/{kind}/image_raw": IMAGE for camera in ("/left", other) for kind in kinds}
    with pytest.raises(InputError, match="several colour cameras"):
        choose_topics(offered)
    assert choose_topics(offered, other[1:]).color == f"{other}/color/image_raw"


@pytest.mark.parametrize(
    "topics",
    [
        "/zed/zed_node/left/image_rect_color",
        " zed/zed_node/left/image_rect_color, zed/zed_node/depth/depth_registered/",
    ],
)
def test_the_user_names_the_topics(tmp_path, topics):
    (frame,), _ = read(write(tmp_path / "bag", DRIVERS["zed"]), topics=topics)
    assert (frame.color.max(), is_unmoved(frame)) == (4, True)


def test_named_topics_may_have_any_names_and_depth_may_be_left_out(tmp_path):
    bag = write(tmp_path / "bag", {"/a/ir": ("mono8", LEFT, SMALL), "/b/x": ("16UC1", LEFT, SMALL)})
    assert is_unmoved(read(bag, topics="/a/ir,/b/x")[0][0])
    assert read(bag, topics="/a/ir,")[0][0].depth is None
    for topics, cause in {
        "/b/x,/a/ir": "colour topic first",
        "/a/ir,/b/y": "are: /a/ir, /b/x",
        "a,b,c": "a prefix",
    }.items():
        with pytest.raises(InputError, match=cause):
            read(bag, topics=topics)


def test_colour_is_preferred_to_the_grey_image_that_the_depth_was_made_from(tmp_path):
    streams = DRIVERS["oak"] | {"/oak/stereo/image_raw": ("16UC1", RIGHT, WIDER)}
    links = tf(link("oak", "rgb_optical", TO_OPTICAL), link("oak", RIGHT, TO_OPTICAL, y=-0.04))
    (frame,), _ = read(write(tmp_path / "bag", streams, more=[("/tf_static", links)]))
    assert (frame.color.max(), frame.color.shape, frame.depth_valid > 0.5) == (0, (48, 64, 3), True)


@pytest.mark.parametrize(
    ("color", "depth", "rectified", "camera", "unmoved"),
    [
        ("color/image_rect_raw", "aligned_depth_to_color/image_raw", None, BENT, True),  # a D405
        ("color/image_rect_raw", "depth/image_rect_raw", None, BENT, True),
        ("color/image_raw", "depth/image_rect_raw", None, BENT, True),
        ("color/image_rect_color", "depth/image_raw", None, BENT, True),
        ("color/image_corrected", "depth/image_direct", WIDER, BENT, True),
        ("rgb/image_rect_color", "depth/depth_registered", WIDER, WIDER, True),
        ("rgb/image_rect_color", "depth_registered/image_rect", None, SMALL, True),
        ("rgb/image_rect_color", "depth_registered/image_raw", WIDER, WIDER, False),
        ("rgb/image_raw", "depth_registered/image_rect_raw", WIDER, BENT, False),
    ],
)
def test_a_name_alone_does_not_choose_the_lens(tmp_path, color, depth, rectified, camera, unmoved):
    streams = {f"/c/{color}": ("bgr8", LEFT, BENT), f"/c/{depth}": ("16UC1", LEFT, BENT)}
    (frame,), _ = read(write(tmp_path / "bag", streams, rectified=rectified))
    assert (msgspec.structs.replace(frame.camera, depth_unit_m=None), is_unmoved(frame)) == (camera, unmoved)


def test_a_raw_image_beside_a_rectified_one_proves_it(tmp_path):
    (frame,), _ = read(write(tmp_path / "bag", DRIVERS["oak"]), topics="/oak/rgb/image_rect")
    assert (frame.camera.distortion, is_unmoved(frame)) == ((), False)


@pytest.mark.parametrize("distortion", [(0.1, 0.01, 0, 0), (0.1, 0.01, 0, 0, 0), (0, 0, 0, 0)])
def test_an_equidistant_lens_is_a_fisheye(tmp_path, distortion):
    camera = msgspec.structs.replace(SMALL, distortion=distortion)
    streams = {"/c/color/image_raw": ("bgr8", LEFT, camera), "/c/depth/image_raw": ("16UC1", LEFT, camera)}
    (frame,), _ = read(write(tmp_path / "bag", streams, model="equidistant"))
    angle = np.arctan(0.5)
    expected_px = 31.5 + 60 * angle * (1 + distortion[0] * angle**2 + distortion[1] * angle**4)
    assert (frame.camera.project(np.array([0.5, 0, 1]))[0], is_unmoved(frame)) == (pytest.approx(expected_px), True)


def test_an_unknown_lens_is_named(tmp_path):
    with pytest.raises(InputError, match=r"camera_info.*double_sphere"):
        read(write(tmp_path / "bag", DRIVERS["orbbec"], model="double_sphere"))
