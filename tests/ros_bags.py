"""ROS messages, and bags of them that rosbags writes."""

import dataclasses

import numpy as np
from rosbags import rosbag1, rosbag2

import fastfruit
from fastfruit import Camera
from fastfruit.ros.bag_files import typestore

SMALL = Camera(64, 48, 60, 60, 31.5, 23.5)
OPTICAL = "camera_color_optical_frame"
TO_OPTICAL = (-0.5, 0.5, -0.5, 0.5)  # from a body frame


def new(kind, *fields):
    return typestore(ros1=False).types[kind.replace("/", "/msg/")](*fields)


def header(seconds=0, frame_id=OPTICAL):
    return new(
        "std_msgs/Header", new("builtin_interfaces/Time", *divmod(round((100 + seconds) * 1e9), 10**9)), frame_id
    )


def info(head, camera, *, rectified=None, model="plumb_bob", roi=(0, 0, 0, 0)):
    projection = ((rectified or camera).matrix @ np.eye(3, 4)).ravel()
    matrices = np.array(camera.distortion or [0.0] * 5), camera.matrix.ravel(), np.eye(3).ravel(), projection
    window = new("sensor_msgs/RegionOfInterest", *roi, False)
    return new("sensor_msgs/CameraInfo", head, camera.height, camera.width, model, *matrices, 0, 0, window)


def image(head, pixels, encoding):
    data, is_bigendian = np.frombuffer(pixels.tobytes(), np.uint8), int(pixels.dtype.byteorder == ">")
    return new("sensor_msgs/Image", head, *pixels.shape[:2], encoding, is_bigendian, data.size // len(pixels), data)


def packed(head, form, data):
    return new("sensor_msgs/CompressedImage", head, form, np.frombuffer(bytes(data), np.uint8))


def link(parent, child, turn=(0, 0, 0, 1), *, x=0, y=0, z=0):
    pose = new("geometry_msgs/Transform", new("geometry_msgs/Vector3", x, y, z), new("geometry_msgs/Quaternion", *turn))
    return new("geometry_msgs/TransformStamped", header(0, parent), child, pose)


def tf(*links):
    return new("tf2_msgs/TFMessage", list(links))


def rgbd(numbers, frame_id=OPTICAL):
    """An aligned camera's messages. A frame's depth is 1000 mm and its number, and its colour is noise."""
    for number in numbers:
        head, color = header(number / 30, frame_id), np.random.default_rng(number).integers(0, 256, (48, 64, 3), "u1")
        yield "/camera/color/camera_info", info(head, SMALL)
        yield "/camera/aligned_depth_to_color/image_raw", image(head, np.full((48, 64), 1000 + number, "u2"), "16UC1")
        yield "/camera/color/image_raw", image(head, color, "bgr8")


def save(path, messages, *, storage="SQLITE3", compression=None, times=None, chunk_bytes=None):
    """A ROS 1 bag if the path ends in .bag, and otherwise a ROS 2 folder."""
    store = typestore(ros1=(ros1 := path.suffix == ".bag"))
    if ros1:
        writer = rosbag1.Writer(path)
        writer.chunk_threshold = chunk_bytes or writer.chunk_threshold
        if compression:
            writer.set_compression(writer.CompressionFormat[compression])
    else:
        writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage])
        if compression:
            writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    with writer:
        links = {}
        for number, (topic, message) in enumerate(messages):
            kind = message.__msgtype__
            if topic not in links:
                links[topic] = writer.add_connection(topic, kind, typestore=store)
            data = store.serialize_ros1(_as_ros1(message), kind) if ros1 else store.serialize_cdr(message, kind)
            writer.write(links[topic], times[number] if times else number, data)
    return path


def read(path, **settings):
    """The frames, and what was skipped."""
    with fastfruit.open(path, **settings) as source:
        return list(source), source.skipped


def _as_ros1(value):
    if isinstance(value, list):
        return [_as_ros1(item) for item in value]
    if not hasattr(value, "__msgtype__"):
        return value
    fields = [_as_ros1(getattr(value, f.name)) for f in dataclasses.fields(value) if f.name != "__msgtype__"]
    return typestore(ros1=True).types[value.__msgtype__](*[0] * value.__msgtype__.endswith("/Header"), *fields)
