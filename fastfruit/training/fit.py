"""The training loop. Its schedule runs on the clock, so any machine finishes in the time given."""

import math
import os
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from fastfruit.arrays import Array
from fastfruit.training import losses
from fastfruit.training.augment import augment
from fastfruit.training.composer import Composer
from fastfruit.training.losses import Batch
from fastfruit.training.networks import Networks
from fastfruit.training.photos import Photos

CHECKPOINT_SECONDS = 30
OUTLINER_BOOST = 2.5  # on its learning rate: it starts from nothing, and sees many crops a picture
WARM_UP = 0.03  # of the run
_SEED_DOMAIN = 1  # keeps training's random streams apart from every plain seed, which tests and demos use


@dataclass(frozen=True)
class Schedule:
    minutes: float
    seed: int
    learning_rate: float = 2e-3  # at a batch of 128


class Samples(IterableDataset[dict[str, Array]]):
    def __init__(self, photos: Photos, classes: tuple[str, ...], seed: tuple[int, ...]) -> None:
        self._photos, self._classes, self._seed = photos, classes, seed

    def __iter__(self) -> Iterator[dict[str, Array]]:
        worker = get_worker_info()
        rng = np.random.default_rng([*self._seed, worker.id if worker else 0, _SEED_DOMAIN])
        composer = Composer(self._photos, self._classes, rng)
        while True:
            yield composer.sample()


def fit(
    networks: Networks,
    photos: Photos,
    classes: tuple[str, ...],
    schedule: Schedule,
    checkpoint: Path,
    report: Callable[[str], None],
) -> None:
    """Continues from `checkpoint` if it exists, and keeps it up to date."""
    done = _restore(networks, checkpoint) if checkpoint.exists() else 0.0
    if done >= 1:
        return
    on_gpu = torch.cuda.is_available()
    device, batch_size = ("cuda", 128) if on_gpu else ("cpu", 8)
    cv2.setNumThreads(0)  # OpenCV's thread pool does not survive the workers' fork
    torch.manual_seed(schedule.seed)
    loader = DataLoader(
        Samples(photos, classes, (schedule.seed, round(1000 * done))),
        batch_size,
        num_workers=max(1, (os.cpu_count() or 1) - 1) if on_gpu else 1,
        pin_memory=on_gpu,
        multiprocessing_context="fork",  # the workers share the photos
    )
    batches = iter(loader)
    networks.to(device, memory_format=torch.channels_last).train()
    step = _Step(networks, device)
    peak_rate = schedule.learning_rate * math.sqrt(batch_size / 128)

    start = saved = time.monotonic()
    seen, progress = 0, done
    recent: deque[Batch] = deque(maxlen=64 if on_gpu else 1)
    while progress < 1:
        rate = peak_rate * min((progress - done) / WARM_UP + 0.01, 1) * (0.505 + 0.495 * math.cos(math.pi * progress))
        recent.append({name: value.to(device, non_blocking=True) for name, value in next(batches).items()})
        parts = step(recent[-1], rate)
        if on_gpu:  # it outruns the workers, so it also sees an earlier batch in new light
            step(recent[int(torch.randint(len(recent), ()))], rate)
        seen += batch_size
        now = time.monotonic()
        progress = done + (now - start) / (60 * schedule.minutes)
        if now - saved > CHECKPOINT_SECONDS or progress >= 1:
            _save(networks, checkpoint, progress)
            figures = "  ".join(f"{name} {value.item():.3f}" for name, value in parts.items())
            report(f"{min(progress, 1):4.0%}  {seen} pictures  {figures}")
            saved = now
    networks.to("cpu", memory_format=torch.contiguous_format)


class _Step:
    """One optimiser step. On a GPU it is replayed as a CUDA graph: its kernels are too small to launch singly."""

    _STEPS_BEFORE_CAPTURE = 3

    def __init__(self, networks: Networks, device: str) -> None:
        self._networks, self._device = networks, device
        groups = [
            {
                "params": [p for p in network.parameters() if (p.ndim > 1) == decays],
                "weight_decay": 0.04 * decays,
                "lr": torch.tensor(0.0, device=device),
                "boost": boost,
            }
            for network, boost in ((networks.detector, 1), (networks.outliner, OUTLINER_BOOST))
            for decays in (True, False)
        ]
        self._optimizer = torch.optim.AdamW(groups, fused=True, capturable=device == "cuda")
        self._inputs: Batch = {}
        self._parts: Batch = {}
        self._graph: torch.cuda.CUDAGraph | None = None
        self._count = 0
        self._in_bfloat16 = device == "cuda" or torch.cpu._is_avx512_bf16_supported()
        if device == "cuda":
            torch.backends.cudnn.benchmark = True
            torch.cuda.set_stream(torch.cuda.Stream())  # the default stream cannot be captured

    def __call__(self, batch: Batch, rate: float) -> Batch:
        for group in self._optimizer.param_groups:
            group["lr"].fill_(rate * group["boost"])
        self._inputs = self._inputs or {name: value.clone() for name, value in batch.items()}
        for name, value in batch.items():
            self._inputs[name].copy_(value)
        self._count += 1
        if self._device == "cuda" and self._count == self._STEPS_BEFORE_CAPTURE + 1:
            self._graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self._graph, stream=torch.cuda.current_stream(), capture_error_mode="thread_local"):
                self._run()
        if self._graph is None:
            self._run()
        else:
            self._graph.replay()
        return self._parts

    def _run(self) -> None:
        self._optimizer.zero_grad()
        parts = self._losses(self._inputs)
        torch.stack(list(parts.values())).sum().backward()
        for network in self._networks.children():
            torch.nn.utils.clip_grad_norm_(network.parameters(), 5.0)
        self._optimizer.step()
        self._parts = {name: value.detach() for name, value in parts.items()}

    def _losses(self, batch: Batch) -> Batch:
        images = augment(batch["image"])
        cells = losses.decode(*self._forward(self._networks.detector, images), batch)
        boxes, chosen = losses.crop_boxes(cells, batch)
        logits, masks = self._forward(self._networks.outliner, losses.take_crops(images, boxes))
        return losses.detector_losses(cells, batch) | losses.outliner_losses(logits, masks, boxes, chosen, cells, batch)

    def _forward(self, network: torch.nn.Module, images: Tensor) -> tuple[Tensor, Tensor]:
        with torch.autocast(self._device, torch.bfloat16, enabled=self._in_bfloat16, cache_enabled=False):
            first, second = network(images.contiguous(memory_format=torch.channels_last))
        return first, second


def _save(networks: Networks, path: Path, progress: float) -> None:
    partial = path.with_suffix(".partial")
    tensors = {name: value.cpu().contiguous() for name, value in networks.state_dict().items()}
    save_file(tensors, partial, {"progress": str(progress)})
    partial.replace(path)


def _restore(networks: Networks, path: Path) -> float:
    networks.load_state_dict(load_file(path))
    with safe_open(path, "pt") as file:
        return float(file.metadata()["progress"])
