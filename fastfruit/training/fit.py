"""The training loop. Its schedule runs on the clock, so any machine finishes in the time given."""

import math
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from fastfruit.arrays import Array
from fastfruit.errors import InputError
from fastfruit.inference.layout import ModelInfo
from fastfruit.training.composer import Composer
from fastfruit.training.mining import mine
from fastfruit.training.networks import Networks, lay_out
from fastfruit.training.optimizer import rate_factor
from fastfruit.training.photos import Photos
from fastfruit.training.step import CpuStep, GpuStep, Step

CHECKPOINT_SECONDS = 30
MINING_SECONDS, MINED_PHOTOS = 180, 400
FULL_RATE_MINUTES = 32  # a shorter run has no time to win back what the full rate makes it forget
_SEED_DOMAIN = 1  # keeps training's random streams apart from every plain seed, which tests and demos use


@dataclass(frozen=True)
class Schedule:
    minutes: float
    seed: int
    prune: bool = False
    learning_rate: float = 2e-3  # at a batch of 128


class Samples(IterableDataset[dict[str, Array]]):
    def __init__(self, photos: Photos, info: ModelInfo, seed: tuple[int, ...]) -> None:
        self._photos, self._info, self._seed = photos, info, seed

    def __iter__(self) -> Iterator[dict[str, Array]]:
        worker = get_worker_info()
        rng = np.random.default_rng([*self._seed, worker.id if worker else 0, _SEED_DOMAIN])
        composer = Composer(self._photos, self._info, rng)
        while True:
            yield composer.sample()


def fit(
    networks: Networks,
    photos: Photos,
    schedule: Schedule,
    checkpoint: Path,
    identity: str,
    report: Callable[[str], None],
) -> None:
    """Continues from `checkpoint` if it exists, and keeps it up to date."""
    done = _restore(networks, checkpoint, identity) if checkpoint.exists() else 0.0
    if done >= 1:
        return
    if not schedule.prune:
        networks.detector.freeze_first_layers()
    step = GpuStep(networks) if torch.cuda.is_available() else CpuStep(networks)
    cv2.setNumThreads(0)  # OpenCV's thread pool does not survive the workers' fork
    torch.manual_seed(schedule.seed)
    peak_rate = schedule.learning_rate * math.sqrt(step.batch_size / 128 * min(schedule.minutes / FULL_RATE_MINUTES, 1))

    start = saved = time.monotonic()
    seen, progress, mined = 0, done, -math.inf
    while progress < 1:
        if time.monotonic() - mined > MINING_SECONDS:
            seed, mined = (schedule.seed, round(1e6 * progress)), time.monotonic()
            mine(networks, photos, np.random.default_rng(seed), min(MINED_PHOTOS, int(50 * schedule.minutes)))
            batches = _batches(Samples(photos, networks.info, seed), step)
        rate = peak_rate * rate_factor(progress, done)
        parts = step({name: value.to(step.device, non_blocking=True) for name, value in next(batches).items()}, rate)
        seen += step.batch_size
        now = time.monotonic()
        progress = done + (now - start) / (60 * schedule.minutes)
        if now - saved > CHECKPOINT_SECONDS or progress >= 1:
            _save(networks, checkpoint, identity, progress)
            left_min, loss = max(1 - progress, 0) * schedule.minutes, sum(value.item() for value in parts.values())
            report(f"{min(progress, 1):4.0%}  {left_min:.1f} minutes left  {seen} images  loss {loss:.2f}")
            saved = now
    lay_out(networks, "cpu", torch.contiguous_format)


def _batches(samples: Samples, step: Step) -> Iterator[dict[str, torch.Tensor]]:
    forks = sys.platform == "linux"  # elsewhere, each worker would need its own copy of the photos
    loader = DataLoader(
        samples,
        step.batch_size,
        num_workers=step.workers * forks,
        pin_memory=step.device == "cuda",
        multiprocessing_context="fork" if forks else None,
    )
    batches: Iterator[dict[str, torch.Tensor]] = iter(loader)
    return batches


def _save(networks: Networks, path: Path, identity: str, progress: float) -> None:
    partial = path.with_suffix(".partial")
    tensors = {name: value.cpu().contiguous() for name, value in networks.state_dict().items()}
    save_file(tensors, partial, {"progress": str(progress), "identity": identity})
    partial.replace(path)


def _restore(networks: Networks, path: Path, identity: str) -> float:
    with safe_open(path, "pt") as file:
        notes = file.metadata() or {}
    if notes.get("identity") != identity:
        raise InputError(f"{path.parent} holds an unfinished model of other labels or settings; choose another --out")
    networks.start_from(load_file(path), networks.info.all_classes)
    return float(notes["progress"])
