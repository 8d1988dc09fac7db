"""Trains the accurate model. Its backbone is frozen, so each image passes it once, and the head learns many times."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import torch
from safetensors.torch import load_file

from fastfruit.arrays import Array
from fastfruit.config import Config
from fastfruit.cores import usable_cores
from fastfruit.inference.layout import BACKBONE, STRIDE, WEIGHTS_FILE, ModelInfo
from fastfruit.inference.model import ACCURATE, Model
from fastfruit.inference.network import Network
from fastfruit.training import losses
from fastfruit.training.augment import augment
from fastfruit.training.canvas import MAX_BOXES, SIZE
from fastfruit.training.composer import Composer
from fastfruit.training.export import export_head, packed_weights
from fastfruit.training.fit import Schedule
from fastfruit.training.networks import Head, take_over
from fastfruit.training.optimizer import Optimizer, rate_factor
from fastfruit.training.photos import Photos

CACHE_FRACTION = 0.68  # of the time
MAX_SAMPLES, MAX_EPOCHS, BATCH_SIZE = 20_000, 16, 16
FEATURE_STEPS = 12  # in one standard deviation, so that a feature fits in a byte
_CELLS = SIZE // STRIDE
SAMPLE = np.dtype(
    [
        ("image", "u1", (SIZE, SIZE, 3)),
        ("features", "i1", (_CELLS, _CELLS, Head.FEATURES)),
        ("boxes", "f4", (MAX_BOXES, 4)),
        ("labels", "i8", (MAX_BOXES,)),
        ("labelled_from_px", "f4", (_CELLS, _CELLS)),
    ]
)
Report = Callable[[str], None]


def train_head(
    info: ModelInfo, photos: Photos, base: Model | None, schedule: Schedule, cache: Path, folder: Path, report: Report
) -> None:
    """Writes the graph and the weights into `folder`. The samples that `cache` holds already are kept."""
    torch.manual_seed(schedule.seed)
    head = Head(len(info.all_classes))
    if base is not None:
        take_over(head, load_file(base.folder / WEIGHTS_FILE), base.info.all_classes, info.all_classes)
    fill(cache, photos, info, 60 * schedule.minutes * CACHE_FRACTION, schedule.seed, report)
    rate = schedule.learning_rate * (1 if base is None else min(1, schedule.minutes / 10) ** 0.5)
    fit_head(head, stored(cache), 60 * schedule.minutes * (1 - CACHE_FRACTION), rate, report)
    export_head(head, info, folder)
    (folder / WEIGHTS_FILE).write_bytes(packed_weights(head))


def stored(cache: Path) -> Array:
    return np.memmap(cache, SAMPLE, "r", shape=(cache.stat().st_size // SAMPLE.itemsize,))


def fill(cache: Path, photos: Photos, info: ModelInfo, seconds: float, seed: int, report: Report) -> None:
    """A sample takes 1 MB."""
    backbone = Model.shipped(ACCURATE).network(BACKBONE, [(1, SIZE, SIZE, 4)], Config().for_files())
    cores, end = _cores(), time.monotonic() + seconds
    with cache.open("ab") as file, ThreadPoolExecutor(cores) as pool:
        count = file.tell() // SAMPLE.itemsize
        file.truncate(count * SAMPLE.itemsize)
        composers = [Composer(photos, info, np.random.default_rng([seed, count, core])) for core in range(cores)]
        while count < BATCH_SIZE or (time.monotonic() < end and count < MAX_SAMPLES):
            for samples in pool.map(lambda composer: [_sample(composer, backbone) for _ in range(4)], composers):
                file.write(b"".join(samples))
            if (count := count + 4 * cores) % 200 < 4 * cores:
                report(f"{count} images have passed the backbone")


def _sample(composer: Composer, backbone: Network) -> bytes:
    sample = composer.sample()
    image = augment(torch.from_numpy(sample["image"])[None])[0].permute(1, 2, 0).round().byte().contiguous().numpy()
    (features,) = backbone(cv2.cvtColor(image, cv2.COLOR_BGR2BGRA)[None])
    sample |= {"image": image, "features": np.rint(features[0] * FEATURE_STEPS).clip(-127, 127)}
    return np.array(tuple(sample[name] for name in SAMPLE.names or ()), SAMPLE).tobytes()


def fit_head(head: Head, samples: Array, seconds: float, peak_rate: float, report: Report) -> None:
    """Each core takes its own part of a batch."""
    cores, rng, bfloat16 = min(_cores(), 4), np.random.default_rng(0), torch.cpu._is_avx512_bf16_supported()
    head.to(memory_format=torch.channels_last).train()  # type: ignore[call-overload, unused-ignore]
    optimizer, start, seen, progress = Optimizer({head: 1}), time.monotonic(), 0, 0.0

    def learn(rows: Array) -> float:
        batch = {name: torch.from_numpy(samples[name][rows]) for name in SAMPLE.names or ()}
        images, features = (batch[name].permute(0, 3, 1, 2).float() for name in ("image", "features"))
        with torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
            logits, boxes, classes = head(images, features.div_(FEATURE_STEPS))
        loss = torch.stack(
            [*losses.detector_losses(losses.decode(logits, boxes, classes, batch), batch).values()]
        ).sum()
        (loss / cores).backward()
        return float(loss.item())

    with ThreadPoolExecutor(cores) as pool:
        while progress < 1:
            history: list[float] = []
            for rows in np.array_split(rng.permutation(len(samples)), len(samples) // BATCH_SIZE):
                history += pool.map(learn, np.array_split(rows, cores))
                optimizer.step(peak_rate * rate_factor(progress))
                seen += len(rows)
                if (progress := max((time.monotonic() - start) / seconds, seen / len(samples) / MAX_EPOCHS)) >= 1:
                    break
            report(f"{min(progress, 1):4.0%}  {seen} images  loss {np.mean(history):.2f}")


def _cores() -> int:
    torch.set_num_threads(1)
    return min(usable_cores(), 16)
