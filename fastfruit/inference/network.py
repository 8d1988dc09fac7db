"""One ONNX graph, on the fastest device that gives the right answers."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter

import cv2
import numpy as np

from fastfruit.arrays import Array
from fastfruit.errors import InputError, warn
from fastfruit.inference.old_graphs import with_cast_first
from fastfruit.inference.providers import Shape, devices_to_try, provider_list
from fastfruit.inference.sessions import BoundSession, CpuSession, open_session

TOLERANCE = 0.05  # of an output's spread; FP16 errs by a tenth of this
TIMED_RUNS = 5

Run = Callable[..., list[Array]]


class Network:
    """`shapes` are all the inputs that it may get on a GPU, the commonest first. On the CPU it takes any shape.

    `cpu_path` is a variant for the CPU alone.
    """

    def __init__(
        self, path: Path, shapes: list[Shape], device: str, threads: int, cpu_path: Path | None = None
    ) -> None:
        devices = devices_to_try(device)
        cpu_path = cpu_path if cpu_path and "cpu" in devices else path
        cpu = CpuSession(cpu_path, threads)
        self.inputs, self.output_names, self.metadata = cpu.inputs, cpu.output_names, cpu.metadata
        self._run: Run = cpu
        self.device = "cpu"
        if devices == ["cpu"]:
            return
        trial = _Trial(path, shapes, threads, cpu if cpu_path == path else CpuSession(path, threads))
        chosen = trial.fastest(devices, cpu)
        reasons = "; ".join(f"{name}: {reason}" for name, reason in trial.passed_over.items())
        if chosen is None:
            raise InputError(f"--device {device} cannot be used ({reasons}); run: fastfruit doctor")
        self.device, self._run = chosen
        if self.device != devices[0]:
            warn(f"{path.name} runs on {self.device} ({reasons})")

    def __call__(self, *inputs: Array) -> list[Array]:
        return self._run(*inputs)


class _Trial:
    """Checks each device against the CPU's FP32 answers, and times it."""

    def __init__(self, path: Path, shapes: list[Shape], threads: int, reference: CpuSession) -> None:
        self._path, self._shapes, self._threads, self._reference = path, shapes, threads, reference
        self.passed_over: dict[str, str] = {}  # devices, and why

    def fastest(self, devices: list[str], cpu: Run) -> tuple[str, Run] | None:
        """The commonest shape decides. Only the winner opens the others, so that no frame waits for that."""
        first, *others = self._shapes
        runs, times_ms = dict[str, Run](), dict[str, float]()
        for device in devices:
            with self._noting_faults(device):
                runs[device] = cpu if device == "cpu" else self._checked(device, first)
                times_ms[device] = _time_ms(runs[device], self._picture(first)) if len(devices) > 1 else 0
        for device in sorted(times_ms, key=times_ms.__getitem__):
            with self._noting_faults(device):
                run = cpu if device == "cpu" else self._for_every_shape(device, {first: runs[device]}, others)
                for slower in times_ms.keys() - {device, *self.passed_over}:
                    self.passed_over[slower] = f"{times_ms[slower]:.1f} ms against {times_ms[device]:.1f}"
                return device, run
        return None

    @contextmanager
    def _noting_faults(self, device: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # the runtime's errors share no narrower base
            self.passed_over[device] = " ".join(str(error).split())[:300]

    def _for_every_shape(self, device: str, sessions: dict[Shape, Run], others: list[Shape]) -> Run:
        sessions |= {shape: self._checked(device, shape) for shape in others}
        return lambda images: sessions[images.shape](images)

    def _checked(self, device: str, shape: Shape) -> Run:
        """The first one also builds TensorRT's engine, and the others load it from the cache."""
        picture = self._picture(shape)
        expected = self._reference(picture)
        providers = provider_list(device, self._path, self._reference.inputs[0].name, self._shapes)
        session = BoundSession(open_session(with_cast_first(self._path), providers, self._threads), expected)
        if not all(map(_agree, expected, session(picture))):
            raise RuntimeError("its answers differ from the CPU's")
        return session

    def _picture(self, shape: Shape) -> Array:
        """Blobs of colour: N×H×W×C bytes, or N×C×H×W floats from 0 to 1."""
        is_bytes = "uint8" in (kind := self._reference.inputs[0].type)
        count, height, width, channels = shape if is_bytes else (shape[0], *shape[2:], shape[1])
        coarse = np.random.default_rng(0).integers(0, 256, (count, 2 + height // 16, 2 + width // 16, channels), "u1")
        pictures = np.stack([cv2.resize(blobs, (width, height), interpolation=cv2.INTER_CUBIC) for blobs in coarse])
        return pictures if is_bytes else (pictures.transpose(0, 3, 1, 2) / 255).astype("f2" if "16" in kind else "f4")


def _time_ms(run: Run, picture: Array) -> float:
    """The best run's, since other programs and a GPU's idle clock only ever add time."""
    times_ms = []
    for _ in range(TIMED_RUNS):
        start_s = perf_counter()
        run(picture)
        times_ms.append(1000 * (perf_counter() - start_s))
    return min(times_ms)


def _agree(expected: Array, found: Array) -> bool:
    if not np.isfinite(found).all():
        return False
    expected, found = expected.astype(np.float32), found.astype(np.float32)
    if expected.ndim == 3 and expected.shape[1] > expected.shape[2] >= 6:
        # A YOLO's list of detections, in which near ties change places: only its scores can be compared.
        expected, found = np.sort(expected[..., 4]), np.sort(found[..., 4])
    over = (0, 2) if expected.ndim == 3 else None  # in a YOLO's table, each row has its own scale
    return bool((np.abs(found - expected).mean(axis=over) <= TOLERANCE * expected.std(axis=over) + 0.01).all())
