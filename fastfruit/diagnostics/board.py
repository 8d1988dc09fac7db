"""The board's name, power mode, power draw and temperature, where Linux shows them."""

import platform
import re
from pathlib import Path

from fastfruit import kernels
from fastfruit.cores import usable_cores
from fastfruit.errors import InputError
from fastfruit.inference.providers import onnx_runtime

ROOT = Path("/")


def _read(path: Path) -> str:
    try:
        return path.read_bytes().decode(errors="replace").strip("\0 \n")
    except (OSError, TypeError):  # a sensor that is asleep has no value
        return ""


def is_jetson() -> bool:
    return (ROOT / "etc/nv_tegra_release").exists()


def name() -> str:
    processor = re.search(r"model name\s*: (.*)", _read(ROOT / "proc/cpuinfo"))
    return _read(ROOT / "proc/device-tree/model") or (processor[1] if processor else platform.machine())


def describe() -> str:
    try:
        runtime = onnx_runtime().__version__
    except InputError:  # `doctor` goes on, and says why
        runtime = "not usable"
    return (
        f"{name()}, {usable_cores()} cores, {kernels.simd_target()} kernels, "
        f"ONNX Runtime {runtime}, Python {platform.python_version()}"
    )


def power_modes() -> tuple[str | None, list[str]]:
    """A Jetson's nvpmodel mode, and all that it has."""
    modes = dict(re.findall(r"<\s*POWER_MODEL\s+ID=(\d+)\s+NAME=(\S+)\s*>", _read(ROOT / "etc/nvpmodel.conf")))
    current = re.search(r"pmode:(\d+)", _read(ROOT / "var/lib/nvpmodel/status"))
    return current and modes.get(str(int(current[1]))), list(modes.values())


def temperature_c() -> float | None:
    """The hottest zone's."""
    readings = [_read(path) for path in ROOT.glob("sys/class/thermal/thermal_zone*/temp")]
    return max((int(text) / 1000 for text in readings if text.isdigit()), default=None)


def power_w() -> float | None:
    """From a Jetson's INA3221: the input rail where there is one, as on an Orin Nano, or else the rails' sum."""
    rails = {}
    for label in ROOT.glob("sys/bus/i2c/drivers/ina3221/*/hwmon/hwmon*/in[123]_label"):
        millivolts, milliamps = (_read(label.with_name(f"{kind}{label.name[2]}_input")) for kind in ("in", "curr"))
        if millivolts.isdigit() and milliamps.isdigit() and "VDDQ" not in _read(label):  # that one is part of another
            rails[_read(label)] = int(millivolts) * int(milliamps) / 1e6
    return rails.get("VDD_IN", sum(rails.values())) if rails else None


def usb_devices() -> list[tuple[str, str, float]]:
    """Each one's vendor:product, name and speed in Mbit/s."""
    return [
        (f"{_read(path)}:{_read(path.with_name('idProduct'))}", _read(path.with_name("product")), float(speed))
        for path in sorted(ROOT.glob("sys/bus/usb/devices/*/idVendor"))
        if re.fullmatch(r"[0-9.]+", speed := _read(path.with_name("speed")))
    ]


def video_devices() -> dict[str, str]:
    """The first node of each V4L2 camera, with its name."""
    nodes = sorted(ROOT.glob("sys/class/video4linux/video*"))
    return {f"/dev/{node.name}": _read(node / "name") for node in nodes if _read(node / "index") == "0"}
