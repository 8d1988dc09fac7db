"""Rounds weights to the INT8 graphs' steps, so that each layer's output changes as little as it can."""

import torch
from torch import Tensor, nn
from torch.nn import functional

STEPS = 64  # to each side of zero: AVX2 without VNNI saturates on 8-bit weights
MOST_PATCHES = 30_000


@torch.no_grad()
def round_weights(network: nn.Module, images: Tensor) -> None:
    """Layer by layer, as `images` pass through. Plain rounding upsets the balance of colours that a filter rests on."""

    def round_layer(layer: nn.Conv2d, given: tuple[Tensor]) -> None:
        rows = layer.weight.reshape(layer.groups, len(layer.weight) // layer.groups, -1)
        layer.weight.copy_(_rounded(rows.double(), _patch_covariance(layer, given[0])).view_as(layer.weight))

    layers = [layer for layer in network.modules() if isinstance(layer, nn.Conv2d) and layer.bias is None]
    hooks = [layer.register_forward_pre_hook(round_layer) for layer in layers]  # the last layers stay floats
    network.train()(images)
    for hook in hooks:
        hook.remove()


def _patch_covariance(layer: nn.Conv2d, inputs: Tensor) -> Tensor:
    """One for each group. The batch norm that follows takes up any change of the mean."""
    inputs = inputs[: max(8, MOST_PATCHES // inputs[0, 0].numel())]
    patches = functional.unfold(inputs, layer.kernel_size, padding=int(layer.padding[0]), stride=layer.stride)
    patches = patches.transpose(0, 1).reshape(layer.groups, layer.weight[0].numel(), -1)
    patches = patches - patches.mean(2, keepdim=True)
    covariance = (patches @ patches.mT).double()
    damping = 0.01 * covariance.diagonal(dim1=1, dim2=2).mean(1)[:, None, None] + 1e-9
    return covariance + damping * torch.eye(covariance.shape[1])


def _rounded(rows: Tensor, covariance: Tensor) -> Tensor:
    """Each weight's rounding error is handed on to those not yet rounded, as in GPTQ (Frantar et al.)."""
    largest = rows.abs().amax(2, keepdim=True).clamp(min=1e-12)
    steps, shares = rows * (STEPS / largest), torch.linalg.cholesky(torch.linalg.inv(covariance), upper=True)
    pinned = torch.where(rows.abs() == largest, steps, 0)  # the quantiser finds its scale from these
    for column in range(rows.shape[2]):
        wanted = steps[..., column]
        error = wanted - torch.where(pinned[..., column] != 0, pinned[..., column], wanted.round().clamp(-STEPS, STEPS))
        steps[..., column:] -= (
            error[..., None] * (shares[:, column, column:] / shares[:, column, column, None])[:, None]
        )
    return steps * (largest / STEPS)
