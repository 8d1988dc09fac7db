import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image
from support import write_set

import fastfruit
from fastfruit import InputError

COLOR = cv2.resize(np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8), (64, 48))
PICTURE = Image.fromarray(COLOR[..., ::-1])


def frames(path, **options):
    with fastfruit.open(path, **options) as source:
        return list(source)


def test_a_set_gives_colour_depth_and_camera(tmp_path, view):
    folder = write_set(tmp_path / "row 12", view, ["a", "b"])
    for path, count in [(folder, 2), (folder / "color", 2), (folder / "color/a.png", 1)]:
        found = frames(path)
        assert len(found) == count
        assert (found[0].name, found[0].camera, found[0].stamp_ns) == ("a", view.camera, None)
        assert (found[0].color == view.color).all()
        assert (found[0].depth == view.frame().depth).all()
    assert frames(folder)[1].source == "row 12"


def test_a_folder_is_read_in_natural_order_without_its_litter(tmp_path):
    for name in ["frame10.PNG", "frame9.jpg", "苹果 (é).webp"]:
        PICTURE.save(tmp_path / name)
    for name in ["._frame9.jpg", "Thumbs.db", ".DS_Store", "notes.txt"]:
        (tmp_path / name).write_bytes(b"litter")
    with fastfruit.open(tmp_path) as source:
        assert [frame.name for frame in source] == ["frame9", "frame10", "苹果 (é)"]
    assert source.skipped == []


@pytest.mark.parametrize(("mode", "name"), [("RGBA", "a.png"), ("CMYK", "a.tif"), ("RGB", "a.bmp")])
def test_other_modes_read_as_bgr(tmp_path, mode, name):
    PICTURE.convert(mode).save(tmp_path / name)
    assert (frames(tmp_path / name)[0].color == COLOR).all()


def test_a_phone_photo_is_turned_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    PICTURE.rotate(90, expand=True).save(tmp_path / "a.png", exif=exif)
    assert (frames(tmp_path / "a.png")[0].color == COLOR).all()


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
def test_a_truncated_picture_is_not_half_read(tmp_path, suffix):
    encoded = cv2.imencode(suffix, COLOR)[1].tobytes()
    (tmp_path / f"a{suffix}").write_bytes(encoded[: len(encoded) * 3 // 4])
    with pytest.raises(InputError, match="truncated"):
        frames(tmp_path / f"a{suffix}")


@pytest.mark.parametrize("side", [10_001, 60_000])
def test_a_huge_picture_is_refused_from_its_header(tmp_path, side):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = chunk(b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0))
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT"))
    with pytest.raises(InputError, match="100 megapixels"):
        frames(tmp_path / "a.png")


def test_a_frame_without_its_depth_is_skipped_by_name(tmp_path, view):
    folder = write_set(tmp_path, view, ["a", "b", "c"])
    (folder / "depth/a.png").unlink()
    with fastfruit.open(folder) as source:
        assert [(frame.index, frame.name) for frame in source] == [(1, "b"), (2, "c")]
    assert len(source.skipped) == 1
    assert "a.png: it has no depth" in source.skipped[0]


def test_a_camera_file_stands_in_for_a_missing_one(tmp_path, view):
    folder = write_set(tmp_path / "set", view)
    (folder / "camera.json").rename(tmp_path / "d435.json")
    with pytest.raises(InputError, match="needs intrinsics"):
        frames(folder)
    assert frames(folder, camera=tmp_path / "d435.json")[0].camera == view.camera
