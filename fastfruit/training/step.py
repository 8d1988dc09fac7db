"""One optimiser step, arranged for the device that it runs on."""

import os
from concurrent.futures import ThreadPoolExecutor

import torch
from torch import Tensor

from fastfruit.training import losses
from fastfruit.training.augment import augment
from fastfruit.training.losses import Batch
from fastfruit.training.networks import Networks, lay_out

OUTLINER_BOOST = 2.5  # on its rate under Adam: it sees many crops a picture
WEIGHT_DECAY = 0.04
MIN_MIXED = 16


def _as_matrix(weight: Tensor) -> Tensor:
    """A view, since the weights lie channels last."""
    return weight.permute(0, 2, 3, 1).view(len(weight), -1)


class Step:
    """Gives the losses, after learning from a batch at a rate."""

    device: str
    batch_size: int
    workers: int  # processes that make pictures

    def __init__(self, networks: Networks, *, bfloat16: bool) -> None:
        self._networks = lay_out(networks, self.device, torch.channels_last).train()
        self._bfloat16 = bfloat16
        # Muon learns more from each picture than Adam, but only suits weights that mix many channels into many.
        self._mixers = {
            p: _as_matrix(p.data) for p in networks.parameters() if p.ndim > 1 and min(p.shape[:2]) >= MIN_MIXED
        }
        self._muon = torch.optim.Muon(self._mixers.values(), weight_decay=WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw")
        groups = [
            {
                "params": [p for p in network.parameters() if (p.ndim > 1) == decays and p not in self._mixers],
                "weight_decay": WEIGHT_DECAY * decays,
                "boost": boost,
            }
            for network, boost in ((networks.detector, 1), (networks.outliner, OUTLINER_BOOST))
            for decays in (True, False)
        ]
        self._adam = torch.optim.AdamW(groups, fused=True)

    def __call__(self, batch: Batch, rate: float) -> Batch:
        for group in (*self._adam.param_groups, *self._muon.param_groups):
            group["lr"] = rate * group.get("boost", 1)
        self._networks.zero_grad()
        parts = self._gradients(batch)
        for network in self._networks.children():
            torch.nn.utils.clip_grad_norm_(network.parameters(), 5.0)
        for weight, matrix in self._mixers.items():
            matrix.grad = None if weight.grad is None else _as_matrix(weight.grad)
        self._adam.step()
        self._muon.step()
        return parts

    def _gradients(self, batch: Batch) -> Batch:
        images = augment(batch["image"])
        cell_logits, raw_boxes = self._forward(self._networks.detector, images)
        cells = losses.decode(cell_logits, raw_boxes, batch)
        boxes, chosen = losses.crop_boxes(cells, batch)
        crops = losses.take_crops(images, boxes, self._networks.info.crop_size)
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
    PICTURES_PER_CORE = 10

    def __init__(self, networks: Networks) -> None:
        super().__init__(networks, bfloat16=torch.cpu._is_avx512_bf16_supported())
        cores = min(len(os.sched_getaffinity(0)), 8)
        self.batch_size, self.workers = self.PICTURES_PER_CORE * cores, 1 + cores // 5
        torch.set_num_threads(1)
        self._pool = ThreadPoolExecutor(cores)

    def _gradients(self, batch: Batch) -> Batch:
        starts = range(0, self.batch_size, self.PICTURES_PER_CORE)
        shares = [{name: value[start:][: self.PICTURES_PER_CORE] for name, value in batch.items()} for start in starts]
        parts = list(self._pool.map(super()._gradients, shares))
        return {name: torch.stack([part[name] for part in parts]).mean() for name in parts[0]}


class GpuStep(Step):
    device = "cuda"
    batch_size = 128

    def __init__(self, networks: Networks) -> None:
        super().__init__(networks, bfloat16=torch.cuda.is_bf16_supported())
        self.workers = max(1, len(os.sched_getaffinity(0)) - 1)
        torch.backends.cudnn.benchmark = True
