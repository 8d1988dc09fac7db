"""Checks the board, the networks and the cameras. Every fault comes with its remedy."""

import itertools
import re
import threading
from collections.abc import Callable, Iterator
from importlib import metadata

import msgspec
import numpy as np

from fastfruit import kernels
from fastfruit.config import Config
from fastfruit.diagnostics import board
from fastfruit.errors import InputError
from fastfruit.inference.providers import devices_to_try, onnx_runtime
from fastfruit.pipeline import Pipeline
from fastfruit.sources import kinect2, open_source, realsense

HOT_C = 85
SAMPLE_FRAMES, SAMPLE_S = 15, 8.0
LITTLE_DEPTH = 0.25
_KINECT2_IDS = ("045e:02c4", "045e:02d8")
_RUNTIME_BUILD = re.compile(r"onnxruntime([-_.](gpu|directml|migraphx|openvino|qnn|rocm|training))?", re.IGNORECASE)


class Finding(msgspec.Struct):
    topic: str
    detail: str
    fault: str | None = None  # what is wrong, and what to do


def examine(config: Config) -> Iterator[Finding]:
    yield from _board()
    yield from _guarded("networks", lambda: itertools.chain(_runtime(), _networks(config)))
    cameras = [
        *_guarded("realsense", lambda: _realsense(config)),
        *_guarded("kinect2", lambda: _kinect2(config)),
        *(Finding(path, name) for path, name in board.video_devices().items() if "RealSense" not in name),
    ]
    yield from cameras or [Finding("cameras", "none connected")]


def _guarded(topic: str, check: Callable[[], Iterator[Finding]]) -> Iterator[Finding]:
    try:
        yield from check()
    except (InputError, RuntimeError) as error:
        yield Finding(topic, "not usable", str(error))


def _board() -> Iterator[Finding]:
    yield Finding("board", board.describe())
    yield Finding("vector target", kernels.simd_target())
    mode, modes = board.power_modes()
    fastest = max(modes, key=_power_rank, default=None)
    slow = mode and fastest and _power_rank(mode) < _power_rank(fastest)
    remedy = f"this is not the fastest mode; choose {fastest} with: sudo nvpmodel -m ID" if slow else None
    yield Finding("power mode", mode or "not exposed", remedy)
    if (celsius := board.temperature_c()) is not None:
        remedy = "the board is close to throttling; shade it, and check its fan" if celsius >= HOT_C else None
        yield Finding("temperature", f"{celsius:.0f} °C", remedy)


def _power_rank(mode: str) -> float:
    watts = re.search(r"(\d+)W", mode)
    return 1000 + ("SUPER" in mode) if mode.startswith("MAXN") else int(watts[1]) if watts else 0


def _runtime() -> Iterator[Finding]:
    """The builds are listed before one is loaded, since two of them often leave none that loads."""
    installed = (d for d in metadata.distributions() if _RUNTIME_BUILD.fullmatch(d.name or ""))
    builds = {re.sub(r"[_.]", "-", d.name.lower()): d.version for d in installed}
    remedy = f"these builds overwrite each other; run: pip uninstall {' '.join(sorted(builds))}, and install one"
    if builds:
        detail = ", ".join(f"{name} {version}" for name, version in sorted(builds.items()))
        yield Finding("runtime", detail, remedy if len(builds) > 1 else None)
    yield Finding("providers", ", ".join(onnx_runtime().get_available_providers()))


def _networks(config: Config) -> Iterator[Finding]:
    device, remedy = Pipeline(config, method="fused").device, None
    if device == "cpu" and config.device != "cpu":
        if devices_to_try("auto") != ["cpu"]:
            Pipeline(config, method="fused", device="gpu")  # which names its fault, unless it is only slower
        elif board.is_jetson():
            remedy = "the GPU is not used; install your JetPack's onnxruntime-gpu, as docs/jetson.md says"
    yield Finding("networks", f"run on {device}", remedy)


def _realsense(config: Config) -> Iterator[Finding]:
    on_usb = [name for ids, name, _ in board.usb_devices() if "RealSense" in name or ids.startswith("38e5:")]
    try:
        rs = realsense.sdk()
    except InputError:
        if on_usb:
            raise
        return
    devices = realsense.cameras(realsense.new_context())
    if len(on_usb) > len(devices):
        remedy = f"pyrealsense2 from {rs.__file__} does not see it; {_why_unseen(on_usb)}"
        yield Finding("realsense", f"{', '.join(on_usb)} is on the USB bus", remedy)
    for device in devices:
        serial, usb = (realsense.describe(device, field) for field in ("serial_number", "usb_type_descriptor"))
        name, remedy = f"realsense:{serial}", "USB 2 allows few modes; use a USB 3 cable and port"
        detail = f"{realsense.describe(device, 'name')}, USB {usb or 'unknown'}"
        yield Finding(name, detail, remedy if usb.startswith("2") else None)
        for stream in ("color", "depth"):
            yield Finding(f"  {stream} modes", realsense.list_modes(realsense.modes(device, stream)))
        yield _sample(name, config)


def _why_unseen(names: list[str]) -> str:
    if any("515" in name for name in names):
        return "the last version for an L515 is 2.54; run: pip install 'pyrealsense2<2.55'"
    if board.is_jetson() and any(re.search(r"435i|45[567]", name) for name in names):
        return (
            "JetPack 6 lacks the driver of its IMU; build librealsense with FORCE_RSUSB_BACKEND, as docs/jetson.md says"
        )
    return "install librealsense's udev rules, or rebuild it"


def _kinect2(config: Config) -> Iterator[Finding]:
    speeds = [speed for ids, _, speed in board.usb_devices() if ids in _KINECT2_IDS]
    if not speeds:
        return
    serials = kinect2.serial_numbers(kinect2.sdk().Freenect2())
    remedy = "it needs USB 3; use another port" if min(speeds) < 5000 else None
    unseen = None if serials else "libfreenect2 does not see it; install its udev rules, and check the power supply"
    yield Finding("kinect2", f"USB at {min(speeds):.0f} Mbit/s; 1920x1080 and 512x424 at 30 Hz", remedy or unseen)
    yield from (_sample(f"kinect2:{serial}", config) for serial in serials)


def _sample(name: str, config: Config) -> Finding:
    try:
        with open_source(name, config) as source:
            timer = threading.Timer(SAMPLE_S, source.interrupt)
            timer.start()
            try:
                frames = list(itertools.islice(source, SAMPLE_FRAMES))
            finally:
                timer.cancel()
    except InputError as error:
        return Finding("  frames", "none", str(error))
    if not frames or frames[-1].camera is None:
        return Finding("  frames", "none", "the camera starts but gives no frame; replug it, on a port of its own")
    camera, share = frames[-1].camera, float(np.median([frame.depth_valid or 0 for frame in frames]))
    detail = (
        f"{camera.width}x{camera.height}, f {camera.fx:.0f} px, "
        f"depth in steps of {1000 * frames[-1].depth_unit_m:g} mm, {share:.0%} valid"
    )
    remedy = "little depth; aim at a surface 0.5 to 2 m away, out of direct sun, and clean the lenses"
    return Finding("  frames", detail, remedy if share < LITTLE_DEPTH else None)
