"""Each layout is built here from its definition in sensor_msgs or image_transport."""

import gzip
import itertools
import struct
from dataclasses import replace

import cv2
import numpy as np
import pytest
import zstandard
from ros_bags import header, image, packed, read, rgbd, save

from fastfruit.errors import FrameError
from fastfruit.ros.images import decode_color, decode_depth

BGR = np.full((6, 8, 3), (40, 90, 200), np.uint8)
Y, U, V = 117, 90, 180  # that colour in BT.601
HEAD = header()
DEPTH_MM = np.random.default_rng(0).integers(300, 9000, (48, 64), "u2") * (np.arange(64) % 7 > 1).astype("u2")


def laid_out(layout):
    planes = dict(zip("bgra", [*BGR.transpose(2, 0, 1), np.full((6, 8), 255, "u1")], strict=True))
    if layout.startswith("bayer"):
        return np.tile(np.reshape([planes[name][0, 0] for name in layout[-4:]], (2, 2)), (3, 4))
    return np.dstack([planes[name] for name in layout])


def in_zstd_transport(message, compress):
    fields = message.height, message.width, message.is_bigendian, message.step, len(message.encoding)
    return packed(HEAD, "zstd", struct.pack("<IIBII", *fields) + message.encoding.encode() + compress(message.data))


def rvl(values, header_bytes=bytes(12)):
    numbers, last = [], 0
    runs = [list(run) for _, run in itertools.groupby([0, *values.ravel().tolist()], bool)]
    runs[0].pop()
    for holes, depths in itertools.zip_longest(runs[::2], runs[1::2], fillvalue=[]):
        numbers += [len(holes), len(depths)]
        for depth in depths:
            numbers.append(2 * abs(depth - last) - (depth < last))
            last = depth
    digits = "".join(
        f"{int(d) + 8 * (at < len(f'{n:o}')):x}" for n in numbers for at, d in enumerate(f"{n:o}"[::-1], 1)
    )
    words = np.frombuffer(bytes.fromhex(digits + "0" * (-len(digits) % 8)), ">u4").astype("<u4")
    return header_bytes + struct.pack("<II", *values.shape[::-1]) + words.tobytes()


@pytest.mark.parametrize("kind", ["u1", "<u2", ">u2"])
@pytest.mark.parametrize(
    "layout", ["rgb", "bgr", "rgba", "bgra", *(f"bayer_{p}" for p in ("rggb", "bggr", "gbrg", "grbg"))]
)
def test_colour_of_8_and_16_bits(layout, kind):
    bits = 8 * np.dtype(kind).itemsize
    pixels = (laid_out(layout).astype(int) * (1 if bits == 8 else 256)).astype(kind)
    assert np.abs(decode_color(image(HEAD, pixels, f"{layout}{bits}")).astype(int) - BGR).max() <= (bits == 16)


@pytest.mark.parametrize(
    ("pixels", "encoding", "expected"),
    [
        (BGR[..., 1], "mono8", 90),
        (BGR[..., 1], "8UC1", 90),
        (BGR[..., 1].astype("u2") * 257, "mono16", 90),
        (BGR.astype("u2") * 16, "bgr16", BGR),  # a sensor of 12 bits
        (BGR.astype("u2") * 257, "16UC3", BGR),
        (laid_out("bgra"), "8UC4", BGR),
        (np.tile(np.uint8([[U, Y], [V, Y]]), (6, 4, 1)), "uyvy", BGR),
        (np.tile(np.uint8([[Y, U], [Y, V]]), (6, 4, 1)), "yuv422_yuy2", BGR),
    ],
)
def test_other_packed_colour(pixels, encoding, expected):
    color = decode_color(image(HEAD, pixels, encoding))
    assert (color.shape, np.abs(color.astype(int) - expected).max() <= 2) == (BGR.shape, True)


@pytest.mark.parametrize("step", [8, 12])
@pytest.mark.parametrize(("encoding", "pair", "rows"), [("nv12", (U, V), 3), ("nv21", (V, U), 3), ("nv24", (U, V), 12)])
def test_planar_colour(encoding, pair, rows, step):
    planes = np.vstack([np.full((6, step), Y), np.tile(pair, (rows, step // 2))]).astype("u1")
    color = decode_color(replace(image(HEAD, planes, encoding), height=6, width=8))
    assert (color.shape, np.abs(color.astype(int) - BGR).max() <= 2) == (BGR.shape, True)


@pytest.mark.parametrize(
    ("form", "pixels"),
    [
        ("jpeg", BGR),
        ("rgb8; jpeg compressed bgr8", BGR),
        ("rgb8; jpeg compressed rgb8", laid_out("rgb")),
        ("bgra8; png compressed bgra8", laid_out("bgra")),
        ("rgb16; png compressed bgr16", BGR.astype("u2") * 257),
        ("bayer_grbg8; png compressed ", laid_out("bayer_grbg")),
        ("bgr8; tiff compressed ", BGR),
    ],
)
def test_compressed_colour(form, pixels):
    data = cv2.imencode("." + form.split("; ")[-1].split()[0], pixels)[1]
    assert np.abs(decode_color(packed(HEAD, form, data)).astype(int) - BGR).max() <= 2


@pytest.mark.parametrize("compress", [zstandard.compress, gzip.compress])
def test_the_zstd_transport(compress):
    assert (decode_color(in_zstd_transport(image(HEAD, laid_out("rgb"), "rgb8"), compress)) == BGR).all()
    message = in_zstd_transport(image(HEAD, DEPTH_MM, "16UC1"), compress)
    assert (decode_depth(message) == DEPTH_MM).all()
    with pytest.raises(FrameError):
        decode_depth(replace(message, data=message.data[:900]))


def depth_messages():
    metres, header_bytes = DEPTH_MM / 1000, struct.pack("<iff", 0, 10100, -1009)
    inverse = np.where(DEPTH_MM, np.rint(10100 / np.maximum(metres, 0.3) - 1009), 0).astype("u2")
    for encoding, kind in {"16UC1": ">u2", "mono16": "u2", "16SC1": "i2", "32SC1": "i4"}.items():
        yield "", image(HEAD, DEPTH_MM.astype(kind), encoding)
    for encoding, kind in {"32FC1": "f4", "64FC1": "f8"}.items():
        yield "", image(HEAD, metres.astype(kind), encoding)
    for encoding, values in {"16UC1": DEPTH_MM, "32FC1": inverse}.items():
        png = header_bytes + cv2.imencode(".png", values)[1].tobytes()
        yield "/compressedDepth", packed(HEAD, f"{encoding}; compressedDepth", png)
        yield "/compressedDepth", packed(HEAD, f"{encoding}; compressedDepth rvl", rvl(values, header_bytes))
    yield "/compressed", packed(HEAD, "16UC1; png compressed ", cv2.imencode(".png", DEPTH_MM)[1])
    yield "/compressed", packed(HEAD, "32FC1; tiff compressed ", cv2.imencode(".tiff", metres.astype("f4"))[1])
    yield "/zstd", in_zstd_transport(image(HEAD, DEPTH_MM, "16UC1"), zstandard.compress)


@pytest.mark.parametrize(("transport", "message"), list(depth_messages()))
def test_depth_in_a_bag_gives_its_metres(tmp_path, transport, message):
    lens, (topic, _), color = rgbd([0])
    (frame,), _ = read(save(tmp_path / "bag", [lens, (topic + transport, message), color]))
    assert frame.depth * frame.depth_unit_m == pytest.approx(DEPTH_MM / 1000, rel=5e-4)


def test_rvl_by_hand_and_at_its_limits():
    """One hole, then three depths by steps of +9, +1 and -1."""
    data = bytes(12) + struct.pack("<III", 2, 2, 0x13A22100)
    assert decode_depth(packed(HEAD, "16UC1; compressedDepth rvl", data)).tolist() == [[0, 9], [10, 9]]
    for values in (np.zeros((30, 41), "u2"), np.uint16([[65535, 1, 40000, 0, 0]]), np.uint16([[7]])):
        assert (decode_depth(packed(HEAD, "16UC1; compressedDepth rvl", rvl(values))) == values).all()


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[:-8],
        lambda data: data[:15],
        lambda data: data[:12] + struct.pack("<II", 64, 47) + data[20:],
        lambda data: data[:12] + struct.pack("<II", 2**31, 2**31) + data[20:],
        lambda data: data[:20] + b"\xff" * 99,
    ],
)
def test_damaged_rvl_is_refused(damage):
    with pytest.raises(FrameError):
        decode_depth(packed(HEAD, "16UC1; compressedDepth rvl", damage(rvl(DEPTH_MM))))


def test_a_damaged_jpeg_that_still_decodes_is_skipped(tmp_path):
    messages = []
    for topic, message in rgbd(range(3)):
        if topic == "/camera/color/image_raw":
            jpeg = cv2.imencode(".jpg", message.data.reshape(48, 64, 3))[1].tobytes()
            jpeg = jpeg[:1500] + jpeg[1900:] if len(messages) == 5 else jpeg
            assert cv2.imdecode(np.frombuffer(jpeg, "u1"), cv2.IMREAD_COLOR) is not None
            topic, message = f"{topic}/compressed", packed(message.header, "bgr8; jpeg compressed bgr8", jpeg)
        messages.append((topic, message))
    frames, (reason,) = read(save(tmp_path / "bag", messages))
    assert ([frame.index for frame in frames], "frame 1" in reason, "damaged" in reason) == ([0, 2], True, True)
