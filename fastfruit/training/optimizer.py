"""Muon for the weights that suit it, and AdamW for the rest."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

WEIGHT_DECAY = 0.04
PRETRAINED_RATE = 0.3  # at the full rate, a few thousand photos drive out what a backbone knew of everything else
MIN_MIXED = 16
WARM_UP = 0.03  # of the run
COOL_DOWN = 0.6  # likewise


def rate_factor(progress: float, resumed_at: float = 0.0) -> float:
    """Rises briefly, stays, and then falls evenly to nearly nothing."""
    return min((progress - resumed_at) / WARM_UP + 0.01, 1, 0.01 + max(1 - progress, 0) / COOL_DOWN)


def _as_matrix(weight: Tensor) -> Tensor:
    """A view, since the weights lie channels last."""
    return weight.permute(0, 2, 3, 1).view(len(weight), -1)


class Optimizer:
    """`boosts` gives each network a factor on its rate under Adam. The `pretrained` weights learn more slowly."""

    def __init__(self, boosts: dict[nn.Module, float], pretrained: Iterable[Tensor] = ()) -> None:
        self._networks = list(boosts)
        # Muon learns more from each image than Adam, but only suits weights that mix many channels into many.
        slow = set(pretrained)
        mixers, others = list[dict[str, Any]](), list[dict[str, Any]]()
        self._mixers: dict[Tensor, Tensor] = {}
        for network, boost in boosts.items():
            for weight in (weight for weight in network.parameters() if weight.requires_grad):
                factor = PRETRAINED_RATE if weight in slow else 1
                if weight.ndim > 1 and min(weight.shape[:2]) >= MIN_MIXED:
                    self._mixers[weight] = _as_matrix(weight.data)
                    mixers.append({"params": self._mixers[weight], "factor": factor})
                else:
                    decay = WEIGHT_DECAY * (weight.ndim > 1)
                    others.append({"params": weight, "factor": factor * boost, "weight_decay": decay})
        self._muon = torch.optim.Muon(mixers, weight_decay=WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw")
        self._adam = torch.optim.AdamW(others, fused=True)

    def step(self, rate: float) -> None:
        """Uses the gradients up."""
        for group in (*self._adam.param_groups, *self._muon.param_groups):
            group["lr"] = rate * group["factor"]
        for network in self._networks:
            torch.nn.utils.clip_grad_norm_(network.parameters(), 5.0)
        for weight, matrix in self._mixers.items():
            matrix.grad = None if weight.grad is None else _as_matrix(weight.grad)
        self._adam.step()
        self._muon.step()
        for network in self._networks:
            network.zero_grad()
