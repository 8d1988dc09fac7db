"""Files as users have them give the result of a clean one, or a message that names the cause."""

import json
import struct
import sys
from dataclasses import replace

import cv2
import msgspec
import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageOps
from support import write_set

import fastfruit
from fastfruit import Camera, InputError
from fastfruit.formats.images import read_header


def frames(path, **options):
    with fastfruit.open(path, **options) as source:
        found = list(source)
    assert source.skipped == []
    return found


def sized(pipeline, frame):
    return np.array(
        [(*fruit.center_m, fruit.diameter_mm / 1000) for fruit in pipeline.process(frame).fruits if fruit.center_m]
    )


@pytest.fixture
def clean(tmp_path, view):
    return write_set(tmp_path / "行 [12] (été)", view)


@pytest.fixture
def photo(view):
    return Image.fromarray(view.color[..., ::-1])


def set_camera(folder, **fields):
    file = folder / "camera.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | fields))


@pytest.mark.parametrize(
    ("color", "depth"),
    [
        ("RGB/a.PNG", "Depth/a.PNG"),
        ("color_12.png", "depth_12.png"),
        ("rgb/12-rgb.png", "depth/12-depth.png"),
        ("rgb/1305031102.175304.png", "depth/1305031102.160407.png"),
    ],
)
def test_other_layouts_of_a_set(clean, view, color, depth):
    for kind, name in (("color", color), ("depth", depth)):
        picture = (clean / kind / "a.png").rename(clean / "moved")
        (clean / kind).rmdir()
        (clean / name).parent.mkdir(exist_ok=True)
        picture.rename(clean / name)
        (clean / name).with_name(f"._{(clean / name).name}").write_bytes(b"litter")
    (frame,) = frames(clean)
    assert frame.depth_in_time
    assert (frame.color == view.color).all()
    assert (frame.depth == view.frame().depth).all()


@pytest.mark.parametrize(("name", "unit_m"), [("a.npy", None), ("a.TIFF", None), ("a.png", 0.0001), ("a.png", 0.00025)])
def test_depth_in_other_units_gives_the_same_fruit(clean, view, pipeline, name, unit_m):
    depth_mm = view.frame().depth
    (clean / "depth/a.png").unlink()
    depth = (
        np.where(depth_mm, depth_mm / np.float32(1000), np.nan) if unit_m is None else depth_mm * round(0.001 / unit_m)
    )
    np.save(clean / "depth" / name, depth) if name == "a.npy" else Image.fromarray(depth).save(clean / "depth" / name)
    set_camera(clean, depth_unit_m=unit_m)
    expected = sized(pipeline, view.frame())
    assert len(expected) > 3
    np.testing.assert_allclose(sized(pipeline, frames(clean)[0]), expected, atol=3e-4)


@pytest.mark.parametrize("scale", [2.4, 4, 10])
def test_an_unnamed_depth_unit_places_nothing(view, pipeline, scale):
    """At 2.4, the smallest of these apples would pass for a large one."""
    frame = view.frame()
    fruits = pipeline.process(replace(frame, depth=(frame.depth * scale).astype(np.uint16))).fruits
    assert not any(fruit.center_m for fruit in fruits)
    assert sum("depth unit" in fruit.unmeasured for fruit in fruits) > 3


def test_depth_at_another_resolution_needs_its_own_intrinsics(clean, view, pipeline):
    """Its size cannot tell whether it is aligned."""
    own, frame = view.camera, view.frame(sensor="exact")
    np.save(clean / "depth/a.npy", frame.depth[::2, ::2] * np.float32(frame.depth_unit_m))
    (clean / "depth/a.png").unlink()
    with pytest.raises(InputError, match="the depth is 320×240 but the colour is 640×480"):
        frames(clean)
    half = Camera(320, 240, own.fx / 2, own.fy / 2, own.cx / 2, own.cy / 2)
    set_camera(clean, depth_camera=msgspec.to_builtins(half), color_from_depth=[0, 0, 0, 0, 0, 0, 1])
    np.testing.assert_allclose(sized(pipeline, frames(clean)[0])[:4], sized(pipeline, frame)[:4], atol=3e-3)


def test_sixteen_bit_and_grey_pictures(tmp_path, view):
    grey = cv2.cvtColor(view.color, cv2.COLOR_BGR2GRAY)
    for name, picture in {"a.png": view.color * np.uint16(257), "b.png": grey, "c.tif": grey * np.uint16(257)}.items():
        cv2.imwrite(str(tmp_path / name), picture)
    deep, *greys = frames(tmp_path)
    assert (deep.color == view.color).all()
    assert [(frame.color == grey[..., None]).all() for frame in greys] == [True, True]


@pytest.mark.parametrize(
    ("name", "mode"), [("a.JPG", "RGB"), ("a.jpeg", "CMYK"), ("a.webp", "RGBA"), ("a.HEIC", "RGB")]
)
def test_a_turned_phone_photo(tmp_path, view, photo, name, mode):
    pillow_heif.register_heif_opener()
    exif = Image.Exif()
    exif[0x0112] = 6
    photo.rotate(90, expand=True).convert(mode).save(tmp_path / name, exif=exif.tobytes(), quality=90)
    assert cv2.PSNR(frames(tmp_path)[0].color, view.color) > 28


def test_heic_names_its_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    (tmp_path / "a.heic").write_bytes(b"any")
    with pytest.raises(InputError, match=r"a\.heic.*'\.\[heic\]'"):
        frames(tmp_path)


def test_a_phone_video_is_turned_upright_unless_it_has_intrinsics(tmp_path, view):
    writer = cv2.VideoWriter(str(path := tmp_path / "a.mov"), cv2.VideoWriter.fourcc(*"mp4v"), 30, (640, 480))
    for _ in range(3):
        writer.write(view.color)
    writer.release()
    video = bytearray(path.read_bytes())
    struct.pack_into(">5i", video, video.rindex(b"tkhd") + 44, 0, 1 << 16, 0, -1 << 16, 0)  # the track's matrix
    path = tmp_path / "视频 (1).MOV"
    path.write_bytes(video)
    assert cv2.PSNR(frames(path)[0].color, cv2.rotate(view.color, cv2.ROTATE_90_CLOCKWISE)) > 25
    assert cv2.PSNR(frames(path, camera=view.camera)[0].color, view.color) > 25


def test_windows_text_files_give_the_same_scores(cli, clean):
    (clean / "settings.toml").write_text("min_score = 0.5\nthreads = 1\n")
    command = "eval", clean, "--json", "--config", clean / "settings.toml"
    expected = cli(*command)
    for name in ("camera.json", "annotations.json", "settings.toml"):
        (clean / name).write_text((clean / name).read_text().replace(",", ",\n"), "utf-8-sig", newline="\r\n")
    assert cli(*command) == expected
    assert expected[0] == 0


def test_an_outline_stands_in_for_an_empty_box(cli, clean):
    expected, labels = cli("eval", clean, "--json"), json.loads((clean / "annotations.json").read_text())
    labels["annotations"] = [label | {"bbox": []} for label in labels["annotations"]]
    (clean / "annotations.json").write_text(json.dumps(labels))
    assert cli("eval", clean, "--json") == expected


def test_a_picture_over_the_size_limit_is_not_opened(tmp_path):
    with (tmp_path / "a.tif").open("wb") as file:
        file.truncate(1_000_000_001)
    with pytest.raises(InputError, match="over 1 GB"):
        frames(tmp_path)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_jpeg_orientation_agrees_with_pillow(tmp_path, photo, orientation):
    photo.save(path := tmp_path / "a.jpg", xmp=b'<x tiff:Orientation="%d"/>' % orientation)
    with Image.open(path) as saved:
        expected = np.asarray(ImageOps.exif_transpose(saved))[..., ::-1]
    assert cv2.PSNR(frames(path)[0].color, expected) > 45
    assert read_header(path).upright_size == expected.shape[1::-1]


@pytest.mark.parametrize("name", ["a.tif", "a.heic"])
def test_a_picture_that_its_decoder_turns_is_not_paired_with_intrinsics(tmp_path, view, photo, name):
    pillow_heif.register_heif_opener()
    exif = Image.Exif()
    exif[0x0112] = 3
    photo.save(tmp_path / name, exif=exif.tobytes())
    with pytest.raises(InputError, match="rotation tag"):
        frames(tmp_path / name, camera=view.camera)
