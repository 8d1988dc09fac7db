"""Where frames come from."""

import os
from pathlib import Path

from fastfruit.camera.calibration import Calibration, load_calibration
from fastfruit.camera.model import Camera
from fastfruit.config import Config
from fastfruit.errors import InputError
from fastfruit.ros.topics import Topics
from fastfruit.sources import azure_kinect, realsense
from fastfruit.sources.bags import BagSource, is_bag
from fastfruit.sources.kinect2 import Kinect2
from fastfruit.sources.live import Device, LiveSource
from fastfruit.sources.pictures import PictureSource
from fastfruit.sources.played import Played
from fastfruit.sources.ros import RosCamera
from fastfruit.sources.source import Source
from fastfruit.sources.v4l2 import V4l2
from fastfruit.sources.video import VideoSource
from fastfruit.sources.video_depth import VIDEO_SUFFIXES, video_in

__all__ = ["Source", "open_source"]

MAX_DECODERS = 4  # each holds an image
_CAMERAS: dict[str, type[realsense.RealSense | Kinect2]] = {"realsense": realsense.RealSense, "kinect2": Kinect2}


def open_source(
    source: str | os.PathLike[str],
    config: Config | None = None,
    *,
    camera: Camera | str | os.PathLike[str] | None = None,
    **settings: object,
) -> Source:
    """Opens images, a video, a recording or a camera. `camera` replaces the source's own calibration.

    Other keywords are `Config` fields, and override `config`.
    """
    config = (config or Config()).replace(**settings)
    camera = camera or config.camera or None
    calibration = Calibration.of(camera) if isinstance(camera, Camera) else load_calibration(camera) if camera else None
    if isinstance(source, str) and names_camera(source):
        return _open_camera(source, config, calibration)
    if config.resolution or config.exposure_ms:
        raise InputError(f"{os.fspath(source)} is not a camera; leave --resolution and --exposure-ms out")
    file = _open_file(source, config, calibration)
    return Played(file, config.fps) if config.realtime else file


def names_camera(name: str) -> bool:
    """A file of such a name is reached as ./realsense."""
    return name.partition(":")[0] in _CAMERAS or name.startswith(("/dev/video", "/dev/v4l/", "ros:"))


def _open_camera(name: str, config: Config, calibration: Calibration | None) -> Source:
    if name.startswith("/dev/"):
        return LiveSource(name, lambda: V4l2(name, config, calibration))
    brand, _, serial = name.partition(":")
    if brand == "ros":
        known: list[Topics] = []
        return LiveSource(name, lambda: RosCamera(serial, config, calibration, known))

    def open_device() -> Device:
        nonlocal serial
        device = _CAMERAS[brand](serial, config, calibration)
        serial = device.serial  # after an unplugging, another camera must not take this one's place
        return device

    return LiveSource(name, open_device)


def _open_file(source: str | os.PathLike[str], config: Config, calibration: Calibration | None) -> Source:
    path = Path(source)
    if source == "" or not (path.is_file() or path.is_dir()):
        raise InputError(f"{os.fspath(source) or 'an empty name'}: no such file or folder; check the path")
    if is_bag(path):
        if path.suffix.lower() in (".bag", ".db3") and path.is_file() and realsense.is_recording(path):
            return realsense.RealSenseRecording(path, calibration)
        return BagSource(path, config, calibration)
    if path.is_file() and path.suffix.lower() in VIDEO_SUFFIXES:
        recording = azure_kinect.open_recording(path, calibration) if path.suffix.lower() == ".mkv" else None
        return recording or VideoSource(path, calibration)
    if path.is_dir() and (video := video_in(path)):
        return VideoSource(video, calibration, path.resolve().name)
    return PictureSource(path, calibration, 1 if config.realtime else min(config.threads, MAX_DECODERS))
