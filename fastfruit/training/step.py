"""One optimiser step, arranged for the device that it runs on."""

import math
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import torch
from torch import Tensor

from fastfruit.cores import usable_cores
from fastfruit.training import losses, mosaic
from fastfruit.training.augment import augment
from fastfruit.training.losses import Batch
from fastfruit.training.networks import Networks, lay_out
from fastfruit.training.optimizer import Optimizer

OUTLINER_BOOST = 2.5  # on its rate under Adam: it sees many crops an image


class Step:
    """Gives the losses, after learning from a batch at a rate."""

    device: str
    batch_size: int
    workers: int  # processes that make images

    def __init__(self, networks: Networks, *, bfloat16: bool) -> None:
        self._networks = lay_out(networks, self.device, torch.channels_last).train()
        self._bfloat16 = bfloat16
        self._optimizer = Optimizer(
            {networks.detector: 1, networks.outliner: OUTLINER_BOOST}, networks.detector.backbone().parameters()
        )

    def __call__(self, batch: Batch, rate: float) -> Batch:
        parts = self._gradients(batch)
        self._optimizer.step(rate)
        return parts

    def _gradients(self, batch: Batch) -> Batch:
        images = augment(batch["image"])
        detect = partial(self._forward, self._networks.detector)
        joins = torch.rand(()) < mosaic.FRACTION
        cell_logits, raw_boxes, class_logits = mosaic.through_mosaic(detect, images) if joins else detect(images)
        cells = losses.decode(cell_logits, raw_boxes, class_logits, batch)
        boxes, chosen = losses.crop_boxes(cells, batch)
        crops = losses.take_crops(images, boxes, self._networks.info.window_px)
        logits, masks, *keypoints = self._forward(self._networks.outliner, crops)
        parts = losses.detector_losses(cells, batch)
        parts |= losses.outliner_losses(logits, masks, boxes, chosen, cells, batch)
        if keypoints:
            parts |= losses.keypoint_losses(keypoints[0], keypoints[1], boxes, batch)
        (torch.stack(list(parts.values())).sum() * len(images) / self.batch_size).backward()
        return {name: value.detach() for name, value in parts.items()}

    def _forward(self, network: torch.nn.Module, images: Tensor) -> tuple[Tensor, ...]:
        with torch.autocast(self.device, torch.bfloat16, enabled=self._bfloat16):
            return tuple(network(images.contiguous(memory_format=torch.channels_last)))


class CpuStep(Step):
    """Each core takes its own share of the batch: the operators are too small to split well."""

    device = "cpu"
    SHARE = mosaic.SIDE**2  # images
    MIN_SHARES = 4  # with fewer, the optimiser takes a sixth of the time

    def __init__(self, networks: Networks) -> None:
        super().__init__(networks, bfloat16=torch.cpu._is_avx512_bf16_supported())
        cores = min(usable_cores(), 8)
        self.batch_size, self.workers = self.SHARE * cores * math.ceil(self.MIN_SHARES / cores), 1 + cores // 5
        torch.set_num_threads(1)
        self._pool = ThreadPoolExecutor(cores)

    def _gradients(self, batch: Batch) -> Batch:
        starts = range(0, self.batch_size, self.SHARE)
        shares = [{name: value[start:][: self.SHARE] for name, value in batch.items()} for start in starts]
        parts = list(self._pool.map(super()._gradients, shares))
        return {name: torch.stack([part[name] for part in parts]).mean() for name in parts[0]}


class GpuStep(Step):
    device = "cuda"
    batch_size = 14 * mosaic.SIDE**2

    def __init__(self, networks: Networks) -> None:
        super().__init__(networks, bfloat16=torch.cuda.is_bf16_supported())
        self.workers = max(1, usable_cores() - 1)
        torch.backends.cudnn.benchmark = True
