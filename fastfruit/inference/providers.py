"""ONNX Runtime's execution providers, and their settings."""

import hashlib
import os
from pathlib import Path
from types import ModuleType
from typing import Any

from fastfruit.errors import InputError, warn_once

PROVIDERS = {"tensorrt": "TensorrtExecutionProvider", "cuda": "CUDAExecutionProvider", "cpu": "CPUExecutionProvider"}
_CHOICES = {"auto": ("tensorrt", "cuda", "cpu"), "gpu": ("tensorrt", "cuda")}
_IDENTITY_FILES = ("/etc/nv_tegra_release", "/proc/device-tree/model", "/proc/driver/nvidia/version")

Shape = tuple[int, ...]
Providers = list[tuple[str, dict[str, Any]]]  # names and options


def onnx_runtime() -> ModuleType:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read at import
    try:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
    except (ImportError, AttributeError) as error:  # removing one of two builds leaves the other in pieces
        if isinstance(error, ModuleNotFoundError) and error.name == "onnxruntime":
            raise InputError(
                "ONNX Runtime is not installed; add your board's GPU build, or run: pip install onnxruntime"
            ) from None
        raise InputError(
            f"ONNX Runtime does not load ({error}); uninstall every build of it, and install one that suits this NumPy"
        ) from None
    runtime: ModuleType = onnxruntime
    return runtime


def devices_to_try(wanted: str) -> list[str]:
    """The likely best first. That a provider is listed does not mean that it loads."""
    listed = onnx_runtime().get_available_providers()
    devices = [device for device in _CHOICES.get(wanted, (wanted,)) if PROVIDERS[device] in listed]
    if not devices:
        raise InputError(
            f"--device {wanted} is not available: this ONNX Runtime has only {', '.join(listed)}; "
            "install your board's GPU build in its place, or use --device cpu"
        )
    return devices


def provider_list(device: str, model: Path, input_name: str, shapes: list[Shape]) -> Providers:
    """The device's provider, then those that take the operators which it lacks."""
    options: dict[str, dict[str, Any]] = {"cuda": {"cudnn_conv_algo_search": "HEURISTIC"}, "cpu": {}}
    if device == "tensorrt":
        options["tensorrt"] = _tensorrt_options(model, input_name, shapes)
    names = list(PROVIDERS)
    return [(PROVIDERS[name], options[name]) for name in names[names.index(device) :]]


def _tensorrt_options(model: Path, input_name: str, shapes: list[Shape]) -> dict[str, Any]:
    from platformdirs import user_cache_path

    # An engine is valid for one model, runtime, TensorRT and board, and ONNX Runtime checks none of them.
    identity = hashlib.sha256(model.read_bytes() + f"{onnx_runtime().__version__} {shapes}".encode())
    for path in map(Path, _IDENTITY_FILES):
        identity.update(path.read_bytes() if path.exists() else b"")
    identity.update(str(sorted(path.name for path in Path("/usr/lib").glob("*/libnvinfer.so.*"))).encode())
    cache = user_cache_path("fastfruit") / "tensorrt" / identity.hexdigest()[:16]
    cache.mkdir(parents=True, exist_ok=True)
    if not any(cache.iterdir()):
        warn_once(f"TensorRT builds its engine for {model.name}; this takes minutes, and is done once")
    options = {"trt_fp16_enable": True, "trt_engine_cache_enable": True, "trt_engine_cache_path": str(cache)}
    # One profile spans every shape, so that their sessions share one engine, which takes minutes to build.
    profile = {"min": tuple(map(min, zip(*shapes, strict=True))), "opt": shapes[0]}
    profile["max"] = tuple(map(max, zip(*shapes, strict=True)))
    ranges = {
        f"trt_profile_{end}_shapes": f"{input_name}:{'x'.join(map(str, shape))}" for end, shape in profile.items()
    }
    return options | ranges if len(shapes) > 1 else options
