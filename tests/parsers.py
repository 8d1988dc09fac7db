"""Each parser of ours as a function of bytes, with valid samples. Any error but an `InputError` is a fault."""

import io
import json
import re
import struct
import zlib
from types import SimpleNamespace

import cv2
import numpy as np
from recordings import azure_calibration, azure_recording, viewer_metadata

from fastfruit import Camera, Config, InputError, Trajectory
from fastfruit.camera.calibration import load_calibration
from fastfruit.formats import images
from fastfruit.formats.containers import find_damage, mp4
from fastfruit.formats.labels import load_labels
from fastfruit.ros.images import decode_color, decode_depth
from fastfruit.sources.azure_kinect import open_recording
from fastfruit.survey.reference import read_references

PNG = cv2.imencode(".png", np.zeros((24, 32, 3), np.uint8))[1].tobytes()
DEPTH = np.full((24, 32), 900, np.uint16)


def written(path, data):
    if not path.exists() or path.read_bytes() != data:
        path.write_bytes(data)
    return path


def camera(data, folder):
    name = "c.yaml" if re.match(rb"%|\w+:\s", data) else "c.txt"
    calibration = load_calibration(written(folder / name, data))
    sizes = [
        next(iter(lens.fields.get("modes", [(32, 24)]))) for lens in (calibration.color, calibration.depth) if lens
    ]
    calibration.align(sizes[0], cv2.resize(DEPTH, sizes[-1]))


def settings(data, folder):
    Config.load(written(folder / "s.toml", data)).to_toml()


def trajectory(data, folder):
    Trajectory.load(written(folder / "poses.txt", data))


def reference(data, folder):
    read_references(written(folder / "sizes.csv", data), ["a", "b"])


def coco(data, folder):
    _labels(folder, {"annotations.json": data})


def labelme(data, folder):
    _labels(folder, {"a.json": data})


def cvat(data, folder):
    _labels(folder, {"annotations.xml": data})


def voc(data, folder):
    _labels(folder, {"a.xml": data})


def label_studio(data, folder):
    _labels(folder, {"project.json": data})


def yolo(data, folder):
    described, _, lines = data.partition(b"\n\n")
    (folder / "images").mkdir(exist_ok=True)  # so that no `path` leads out of the folder
    _labels(folder, {"data.yaml": described, "a.txt": lines})


def _labels(folder, files):
    for name, data in (files | {"a.png": PNG}).items():
        written(folder / name, data)
    labelled = load_labels(folder)
    labelled.check_pictures()
    for picture in labelled.pictures:
        for label in labelled.annotations[picture.id]:
            label.patch(picture.width, picture.height)


def ros_image(data, folder):
    """A kind, an encoding's name, then four bytes of geometry and the pixels."""
    name, _, rest = data[1:].partition(b"\n")
    kind, name, (height, width, step, is_bigendian) = sum(data[:1]), name.decode("latin-1"), rest[:4].ljust(4)
    raw = SimpleNamespace(
        encoding=name, height=height, width=width, step=step, is_bigendian=is_bigendian, data=rest[4:]
    )
    (decode_depth if kind & 1 else decode_color)(SimpleNamespace(format=name, data=rest) if kind & 2 else raw)


def jpeg(data, folder):
    images.decode_color(data)


def container(data, folder):
    """A video's structure, and the images of an Azure Kinect's recording."""
    path = written(folder / "a.mkv", data)
    mp4.shown_fraction(io.BytesIO(data), len(data))
    damage, recording = find_damage(path), open_recording(path, None)
    if not list(recording or ()) and (damage or len(data) < 8):
        raise InputError(damage)


def _box(kind, *parts):
    return struct.pack(">I4s", 8 + sum(map(len, parts)), kind) + b"".join(parts)


def _json(**fields):
    return json.dumps(fields).encode()


_LENS = {"width": 32, "height": 24, "fx": 30, "fy": 30, "cx": 15.5, "cy": 11.5}
_MATRIX = [30, 0, 15.5, 0, 30, 11.5, 0, 0, 1]
_LABEL = {"image_id": 1, "category_id": 1, "bbox": [2, 2, 9, 9]}
_NOISE = np.random.default_rng(0).integers(0, 40, (24, 32, 3), np.uint8)
_TIMES, _EDITS = struct.pack(">12xII", 30, 90), _box(b"edts", _box(b"elst", struct.pack(">4xIIi4x", 1, 60, 30)))
_MEDIA = _box(b"mdia", _box(b"mdhd", _TIMES), _box(b"hdlr", bytes(8), b"vide"))
SAMPLES = {
    camera: [
        _json(**_LENS, distortion=[0.1, 0, 0, 0, 0], depth_unit_m=0.001),
        _json(**_LENS, depth_camera=_LENS, color_from_depth=[0.01, 0, 0, 0, 0, 0, 1]),
        _json(width=32, height=24, intrinsic_matrix=[30, 0, 0, 0, 30, 0, 15.5, 11.5, 1]),
        _json(width=32, height=24, fx=30, fy=30, ppx=15.5, ppy=11.5, coeffs=[0] * 5, model="brown_conrady"),
        _json(intrinsics={"width": 32, "height": 24, "f_u": 30, "f_v": 30, "pp_x": 15.5, "pp_y": 11.5}),
        f"%YAML:1.0\nK: !!opencv-matrix\n  rows: 3\n  data: {_MATRIX}\nD: &d [[0.1, 0, 0, 0]]\ne: *d\n".encode(),
        f"width: 32\nheight: 24\ndistortion_model: plumb_bob\nk: {_MATRIX}\nat: 2020-01-01\n---\n".encode(),
        b"cam0:\n  intrinsics: [30, 30, 15.5, 11.5]\n  resolution: [32, 24]\n  distortion_model: equidistant\n",
        b"[LEFT_CAM_VGA]\nfx=260\nfy=260\ncx=336\ncy=188\nk1=-0.05\n",
        b"<opencv_storage><K><data>30 0 15.5 0 30 11.5 0 0 1</data></K><width>32</width></opencv_storage>",
        b"30, 0, 15.5\n0, 30, 11.5\n0, 0, 1",
        _json(**azure_calibration()),
        viewer_metadata("Color", Camera(**_LENS)).encode(),
    ],
    container: [
        azure_recording({"COLOR": (4, 2, b"NV12"), "DEPTH": (2, 2, b"b16g")}, [(bytes(12), bytes(8))] * 2, False),
        _box(b"ftyp") + _box(b"mdat", bytes(9)) + _box(b"moov", _box(b"mvhd", _TIMES), _box(b"trak", _EDITS, _MEDIA)),
        b"RIFF\x1c\0\0\0AVI LIST\x10\0\0\0movi00dc\3\0\0\0abc\0",
        b"".join(b"\x47\x01\0%c" % (16 + count) + bytes(184) for count in range(6)),
        b"\0\0\1\xba\x44" + bytes(9) + b"\0\0\1\xe0\0\x20" + bytes(32) + b"\0\0\1\xb9",
    ],
    settings: [
        Config().to_toml(),
        b'base_frame="b"\nbase_from_camera=[0,0,0,0,0,0,1]\nworkspace_m=[0,0,0,1,1,1]\nresolution="64x48"',
    ],
    trajectory: [
        b"# poses\ntime,x\n1.5 0 0 0 0 0 0 1\n1.6e0,0.1,0,0,0,0,0.6,0.8 # b\n",
        b'Row 1\n;"t [ms]";x_mm;y_mm;z_mm;qw;qx;qy;qz;note\n0;1,5;0;0;"0,5";1;0;0;0;a\n1;2' + b";nan" * 7,
        b"sec,nanosec,tx,ty,tz,q0,q1,q2,q3\n1,500,0,0,0,1,0,0,0\n",
    ],
    reference: [b"Sizes\nrow;id;diameter_cm;count\na;#1;7,1;1 200\nb;;70 mm;\nmean;;7;\n", b'row,count\n"a",12\n'],
    coco: [
        _json(
            images=[{"id": 1, "file_name": "a.png", "width": 32, "height": 24}],
            categories=[{"id": 1, "name": "apple", "keypoints": ["top"]}],
            annotations=[_LABEL | {"segmentation": shape, "keypoints": [3, 3, 2]}],
        )
        for shape in (
            [[2, 2, 11, 2, 9, 11]],
            *({"size": [24, 32], "counts": runs} for runs in ([50, 9, 709], "b19Uf0")),
        )
    ],
    labelme: [
        _json(
            shapes=[
                {"label": "apple", "points": points, "shape_type": kind, "group_id": 1},
                {"label": "top", "points": [[5, 5]], "shape_type": "point"},
            ],
            imagePath="..\\a.png",
            imageWidth=32,
            imageHeight=24,
        )
        for kind, points in (("circle", [[9, 9], [9, 14]]), ("polygon", [[2, 2], [11, 2], [9, 11]]))
    ],
    cvat: [
        b'<annotations><image id="0" name="a.png" width="32" height="24">%s</image></annotations>' % shapes
        for shapes in (
            b'<box label="a" xtl="2" ytl="2" xbr="9" ybr="9" rotation="30"/><points label="top" points="5,2;6,3"/>',
            b'<mask label="a" rle="1, 4, 1" left="3" top="4" width="3" height="2" group_id="1"/>'
            b'<ellipse label="a" cx="9" cy="9" rx="4" ry="3" group_id="1"/>',
            b'<skeleton label="a"><points label="top" points="5,2"/><points label="tip" points="7,9"/></skeleton>',
        )
    ],
    voc: [
        b"<annotation><size><width>32</width><height>24</height></size><object><name>a</name>%s</object></annotation>"
        % shape
        for shape in (
            b"<bndbox><xmin>2</xmin><ymin>2</ymin><xmax>9</xmax><ymax>9</ymax></bndbox>",
            b"<polygon><x1>2</x1><y1>2</y1><x2>9</x2><y2>2</y2><x3>5</x3><y3>9</y3></polygon>",
        )
    ],
    label_studio: [
        b"[%s]" % _json(data={"image": "/a.png"}, annotations=[{"result": [{"value": value | {"labels": ["a"]}}]}])
        for value in (
            {"x": 10, "y": 10, "width": 30, "height": 30, "rotation": 20},
            {"x": 50, "y": 50, "radiusX": 10, "radiusY": 20},
            {"points": [[10, 10], [50, 10], [30, 60]]},
            {"rle": [0, 0, 12, 0, 57, 27, 255, 240, 191, 255, 240]},
        )
    ],
    yolo: [
        b"names: [apple]\npath: .\n\n0 0.5 0.5 0.2 0.2\n0 0.1 0.1 0.5 0.1 0.3 0.6\n",
        b"names: {0: apple}\nkpt_shape: [1, 3]\nkpt_names: {0: [top]}\n\n0 0.5 0.5 0.2 0.2 0.5 0.5 2\n",
    ],
    jpeg: [cv2.imencode(".jpg", _NOISE, [cv2.IMWRITE_JPEG_PROGRESSIVE, flag])[1].tobytes() for flag in (0, 1)],
    ros_image: [
        *(b"\0%s\n\4\4\20\0" % name + bytes(64) for name in (b"rgb8", b"yuyv", b"bayer_rggb8")),
        *(b"\1%s\n\4\4\20\1" % name + bytes(64) for name in (b"16UC1", b"32FC1")),
        *(b"\0%s\n\4\4\10\0" % name + bytes(96) for name in (b"nv12", b"nv24", b"mono16")),
        b"\2png\n" + PNG,
        b"\2zstd\n" + struct.pack("<IIBII", 4, 4, 0, 12, 4) + b"rgb8" + zlib.compress(bytes(48)),
        b"\00316UC1; compressedDepth rvl\n" + bytes(12) + struct.pack("<III", 2, 2, 0x13421000),
        b"\00332FC1; compressedDepth\n" + struct.pack("<iff", 0, 1e4, 1) + cv2.imencode(".png", DEPTH)[1].tobytes(),
    ],
}
