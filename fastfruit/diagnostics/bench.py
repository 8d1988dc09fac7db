"""Times every method and kernel on rendered frames, on the machine at hand."""

import statistics
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Literal

import cv2
import msgspec
import numpy as np

from fastfruit import kernels
from fastfruit.camera.model import Camera
from fastfruit.camera.registration import Registration
from fastfruit.config import Config
from fastfruit.diagnostics import board
from fastfruit.frame import Frame
from fastfruit.methods import LEARNED_METHODS
from fastfruit.pipeline import Pipeline
from fastfruit.runtime import Runtime
from fastfruit.scenes import greenhouse, orchard
from fastfruit.scenes.heat import thermal_frame, thermal_views
from fastfruit.sources.played import Played, Repeated

SCENES = range(9000, 9003)


class MethodTimes(msgspec.Struct):
    size: str
    device: str
    fruit: float
    stages_ms: dict[str, float]
    age_p50_ms: float
    age_p99_ms: float
    frames: int
    dropped: int
    power_w: float | None


class KernelTimes(msgspec.Struct):
    size: str
    p50_ms: float
    p99_ms: float


class Report(msgspec.Struct, kw_only=True):
    version: Literal[1] = 1
    machine: str
    power_mode: str | None
    threads: int
    fps: float
    methods: dict[str, MethodTimes]
    kernels: dict[str, KernelTimes]
    peak_memory_mb: float | None  # of this process, the renderer's share included
    temperature_c: float | None  # the highest


def bench(config: Config, methods: list[str], seconds: float, on_step: Callable[[str], None]) -> Report:
    """Each method gets a camera's stream for `seconds`."""
    on_step("rendering")
    width, height = config.size or (1280, 720)
    camera = Camera(width, height, 0.71 * width, 0.71 * width, (width - 1) / 2, (height - 1) / 2)
    frames = [orchard(seed, fruit_per_m2=14).render(camera).frame() for seed in SCENES]
    method_times, temperatures_c = {}, []
    for method in methods:
        on_step(method)
        pipeline = Pipeline(config, method=method, **({} if method in LEARNED_METHODS else {"device": "cpu"}))
        method_times[method] = _time_method(pipeline, _frames_for(method, camera) or frames, seconds)
        temperatures_c.append(board.temperature_c())
    on_step("kernels")
    return Report(
        machine=board.describe(),
        power_mode=board.power_modes()[0],
        threads=config.threads,
        fps=config.fps,
        methods=method_times,
        kernels=_time_kernels(frames, camera, seconds / 20),
        peak_memory_mb=_peak_memory_mb(),
        temperature_c=max(filter(None, temperatures_c), default=None),
    )


def _peak_memory_mb() -> int | None:
    if sys.platform == "win32":
        return None
    import resource

    return round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6)


def _frames_for(method: str, camera: Camera) -> list[Frame]:
    """Empty for a method that takes the orchard."""
    if method == "thermal":
        return [thermal_frame(view, "temperatures") for view in thermal_views(SCENES)]
    return [greenhouse(seed, distance_m=0.8).render(camera).frame() for seed in SCENES if method == "keypoints"]


def _time_method(pipeline: Pipeline, frames: list[Frame], seconds: float) -> MethodTimes:
    config, watts, done = pipeline.config, [], threading.Event()

    def sample_power() -> None:
        while not done.wait(0.1) and (reading := board.power_w()) is not None:
            watts.append(reading)

    runtime, count = Runtime(config.threads), max(2, round(seconds * config.fps))
    runtime.add(Played(Repeated(frames, count), config.fps), pipeline)
    ages_ms: list[float] = []
    counts, stages_ms = [], defaultdict(list)
    try:
        for _, result in runtime:
            if not ages_ms:
                threading.Thread(target=sample_power, daemon=True).start()
            ages_ms.append(result.age_ms or 0)
            counts.append(len(result.detections))
            for step, ms in result.timings_ms.items():
                stages_ms[step].append(ms)
    finally:
        done.set()
    p50_ms, p99_ms = np.percentile(ages_ms, [50, 99]).round(2).tolist()
    return MethodTimes(
        size=_size(frames[0].color),
        device=pipeline.device,
        fruit=statistics.median(counts),
        stages_ms={step: round(statistics.median(times), 2) for step, times in stages_ms.items()},
        age_p50_ms=p50_ms,
        age_p99_ms=p99_ms,
        frames=count,
        dropped=count - len(ages_ms),
        power_w=round(statistics.mean(watts), 2) if watts else None,
    )


def _time_kernels(frames: list[Frame], camera: Camera, seconds: float) -> dict[str, KernelTimes]:
    colors, depths = [f.color for f in frames], [f.depth for f in frames if f.depth is not None]
    grays = [cv2.cvtColor(color, cv2.COLOR_BGR2GRAY) for color in colors]
    wider = msgspec.structs.replace(camera, fx=0.7 * camera.fx, fy=0.7 * camera.fy)
    cases: dict[str, tuple[Callable[..., object], list[np.ndarray]]] = {
        "registration": (Registration(wider, camera, [0.015, 0, 0, 0, 0, 0, 1]), depths),
        "vorticity": (kernels.vorticity, [depth * np.float32(0.001) for depth in depths]),
        "slic": (kernels.slic, colors),
        "density_peaks": (kernels.density_peaks, [c.reshape(-1, 3)[:: c.size // 1800, :2] * 1.0 for c in colors]),
        "patch_kmeans": (kernels.patch_kmeans, colors),
        "lab_kmeans": (kernels.lab_kmeans, [color[:96, :96] for color in colors]),
        "glcm": (kernels.glcm, grays),
        "rough_edge": (kernels.rough_edge, [gray > 128 for gray in grays]),
    }
    timed = {}
    for name, (kernel, inputs) in cases.items():
        kernel(inputs[0])
        times_ms: list[float] = []
        while sum(times_ms) < 1000 * seconds or len(times_ms) < 5:
            start = time.perf_counter()
            kernel(inputs[len(times_ms) % len(inputs)])
            times_ms.append(1000 * (time.perf_counter() - start))
        timed[name] = KernelTimes(_size(inputs[0]), *np.percentile(times_ms, [50, 99]).round(3).tolist())
    return timed


def _size(array: np.ndarray) -> str:
    return f"{len(array)} points" if array.shape[1] == 2 else f"{array.shape[1]}x{array.shape[0]}"
