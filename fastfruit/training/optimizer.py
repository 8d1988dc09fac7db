"""Muon for the weights that suit it, and AdamW for the rest."""

import torch
from torch import Tensor, nn

WEIGHT_DECAY = 0.04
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
    """`boosts` gives each network a factor on its rate under Adam."""

    def __init__(self, boosts: dict[nn.Module, float]) -> None:
        self._networks = list(boosts)
        # Muon learns more from each image than Adam, but only suits weights that mix many channels into many.
        weights = [p for network in boosts for p in network.parameters()]
        self._mixers = {p: _as_matrix(p.data) for p in weights if p.ndim > 1 and min(p.shape[:2]) >= MIN_MIXED}
        self._muon = torch.optim.Muon(self._mixers.values(), weight_decay=WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw")
        groups = [
            {
                "params": [p for p in network.parameters() if (p.ndim > 1) == decays and p not in self._mixers],
                "weight_decay": WEIGHT_DECAY * decays,
                "boost": boost,
            }
            for network, boost in boosts.items()
            for decays in (True, False)
        ]
        self._adam = torch.optim.AdamW(groups, fused=True)

    def step(self, rate: float) -> None:
        """Uses the gradients up."""
        for group in (*self._adam.param_groups, *self._muon.param_groups):
            group["lr"] = rate * group.get("boost", 1)
        for network in self._networks:
            torch.nn.utils.clip_grad_norm_(network.parameters(), 5.0)
        for weight, matrix in self._mixers.items():
            matrix.grad = None if weight.grad is None else _as_matrix(weight.grad)
        self._adam.step()
        self._muon.step()
        for network in self._networks:
            network.zero_grad()
