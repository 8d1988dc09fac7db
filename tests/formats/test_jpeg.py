import re

import cv2
import numpy as np
import pytest

from fastfruit import InputError
from fastfruit.errors import FrameError
from fastfruit.formats.images import decode_color, read_color

END = b"\xff\xd9"


def encoded(color, *options):
    return cv2.imencode(".jpg", color, options)[1].tobytes()


def decoded(data):
    return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)


def without_huffman_tables(data):
    return data[: data.index(b"\xff\xc4")] + data[data.index(b"\xff\xda") :]


QUIRKS = {
    "a video after the end": lambda data: data + b"ftypmp42" + bytes(500) + data[:900],
    "zeros after the end": lambda data: data + bytes(4000),
    "zeros before the end": lambda data: data[:-2] + bytes(700) + END,
    "fill bytes before the end": lambda data: data[:-2] + b"\xff" * 30 + END,
    "junk before the end": lambda data: data[:-2] + bytes(range(1, 40)) + END,
    "no end marker": lambda data: data[:-2],
    "no Huffman tables": without_huffman_tables,
    "bytes between segments": lambda data: data.replace(b"\xff\xdb", b"\0\1\2\xff\xdb", 1),
    "an unknown JFIF version": lambda data: data.replace(b"JFIF\0\1", b"JFIF\0\2", 1),
    "zeros in the scan's header": lambda data: data.replace(b"\x03\x11\x00\x3f\x00", b"\x03\x11\0\0\0", 1),
    "a broken colour profile": lambda data: data[:2] + b"\xff\xe2\0\x12ICC_PROFILE\0\7\1ab" + data[2:],
}
DAMAGE = {
    "zeroed": lambda data, at: data[:at] + bytes(200) + data[at + 200 :],
    "zeroed to the end": lambda data, at: data[:at] + bytes(len(data) - at - 2) + END,
    "lost": lambda data, at: data[:at] + data[at + 1000 :],
    "repeated": lambda data, at: data[:at] + data[at - 1000 :],
    "overwritten": lambda data, at: data[:at] + np.random.default_rng(at).bytes(1000) + data[at + 1000 :],
    "cut, with an end marker": lambda data, at: data[:at] + END,
}


@pytest.mark.parametrize("quirk", QUIRKS)
def test_a_harmless_quirk_changes_no_pixel(view, capfd, quirk):
    data = encoded(view.color)
    assert QUIRKS[quirk](data) != data
    assert (decode_color(QUIRKS[quirk](data)) == decoded(data)).all()
    assert capfd.readouterr().err == ""


def test_padding_before_restart_markers_is_harmless(view):
    data = encoded(view.color, cv2.IMWRITE_JPEG_RST_INTERVAL, 40)
    assert (decode_color(re.sub(rb"\xff[\xd0-\xd7]", lambda m: bytes(11) + m[0], data)) == decoded(data)).all()


@pytest.mark.parametrize("option", [cv2.IMWRITE_JPEG_OPTIMIZE, cv2.IMWRITE_JPEG_PROGRESSIVE])
@pytest.mark.parametrize("rows", [np.s_[:8], np.s_[-8:], np.s_[:0]])
def test_a_flat_picture_whose_data_is_zeros_is_whole(view, option, rows):
    color = np.full_like(view.color, 128)
    color[rows, :16] = view.color[rows, :16]
    data = encoded(color, option, 1)
    assert (decode_color(data) == decoded(data)).all()


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("quirk", [bytes, QUIRKS["zeros in the scan's header"], QUIRKS["bytes between segments"]])
def test_damage_is_refused_also_behind_a_quirk(view, tmp_path, damage, quirk):
    data = quirk(encoded(view.color))
    for fraction in (0.2, 0.5, 0.8):
        (tmp_path / "a.jpg").write_bytes(damaged := DAMAGE[damage](data, int(fraction * len(data))))
        with pytest.raises(InputError, match=r"a\.jpg: the image is truncated or damaged"):
            read_color(tmp_path / "a.jpg")
        with pytest.raises(FrameError, match="damaged"):
            decode_color(damaged)
