"""Light and camera faults, applied to whole batches on the training device."""

import torch
from torch import Tensor
from torch.nn import functional


def augment(images: Tensor) -> Tensor:
    """N×H×W×3 uint8 in; N×3×H×W floats from 0 to 255 out."""
    x = images.permute(0, 3, 1, 2).contiguous().float() / 255
    count, device = len(x), x.device

    def normal(sd: float, channels: int = 1) -> Tensor:
        return sd * torch.randn(count, channels, 1, 1, device=device)

    def uniform(low: float, high: float) -> Tensor:
        return low + (high - low) * torch.rand(count, 1, 1, 1, device=device)

    def sometimes(probability: float) -> Tensor:
        return (uniform(0, 1) < probability).float()

    def field(cells: int) -> Tensor:
        coarse = torch.randn(count, 1, cells, cells, device=device)
        return functional.interpolate(coarse, size=(64, 64), mode="bicubic")

    def stretched(light: Tensor) -> Tensor:
        return functional.interpolate(light, size=x.shape[2:], mode="bilinear")

    dapple = torch.sigmoid(stretched((field(9) + 0.6 * field(24) + normal(0.7)) * uniform(3, 14)))
    shade_color = torch.linspace(0.88, 1.06, 3, device=device).view(1, 3, 1, 1)  # shade is lit by the blue sky
    dappled = sometimes(0.3)
    x *= torch.addcmul(1 + dappled * uniform(0, 0.3), dapple, -dappled * uniform(0.3, 0.8) * shade_color)
    x *= stretched(torch.exp(field(3) * uniform(0, 0.2) + normal(0.17)))
    x *= torch.exp(normal(0.075, 3))
    # Some cultivars, and some cameras, turn red into a vivid crimson. Photos show that colour mostly on flowers.
    redness = (x[:, 2:] - x[:, 1:2]).clamp_(min=0) * (sometimes(0.3) * uniform(0.3, 1.3))
    x.addcmul_(redness, torch.cat([uniform(-0.4, 0.3), uniform(-0.9, -0.4), uniform(-0.2, 0.4)], 1))
    haze = sometimes(0.3) * uniform(0, 0.2)
    # A small camera under a canopy: dark, bluish and washed out.
    dim = sometimes(0.15) * uniform(0.3, 1)
    x.lerp_(x.mean(1, keepdim=True), 1 - uniform(0.68, 1.5) * (1 - 0.45 * dim))
    gamma = torch.exp(normal(0.19)) * (1 + dim * (0.25 + 3 * (shade_color - 0.88) * uniform(0, 1)))
    x.clamp_(1e-4, 1).log_().mul_(gamma).exp_()  # several times faster than a power
    x.lerp_(0.7 + normal(0.12, 3), haze)

    sigmas = torch.cat([uniform(0.45, 1.3), uniform(0.45, 1.3)], 1)
    blurred = _blur(x.square(), sigmas.flatten(1)).sqrt_()  # a lens blurs light, so bright things grow
    choice = uniform(0, 1)
    x.lerp_(blurred, ((choice < 0.3).float() - (choice > 0.8) * uniform(0, 1.2)))
    # Cameras and codecs keep colour at a lower resolution, so it bleeds past a fruit's true edge.
    chroma = x - (0.114 * x[:, :1] + 0.587 * x[:, 1:2] + 0.299 * x[:, 2:])
    bled = _blur(chroma, torch.full((count, 2), 1.6, device=device))
    x.addcmul_(bled.sub_(chroma), sometimes(0.5) * uniform(0.4, 1))
    x.addcmul_(torch.randn_like(x[:1]), sometimes(0.4) * uniform(0, 0.025))
    return x.clamp_(0, 1).mul_(255)


def _blur(x: Tensor, sigmas: Tensor) -> Tensor:
    """A Gaussian with its own N×2 widths for each image."""
    taps = torch.exp(-0.5 * (torch.arange(-2, 3, device=x.device) / sigmas[..., None]) ** 2)
    taps = (taps / taps.sum(-1, keepdim=True))[..., None, None, None]
    x = functional.pad(x, (2, 2, 2, 2), mode="replicate")
    for axis in (0, 1):  # sums of shifted copies are faster than a convolution with so few channels
        shifted = [x.narrow(2 + axis, start, x.shape[2 + axis] - 4) for start in range(5)]
        x = shifted[0] * taps[:, axis, 0]
        for start in range(1, 5):
            x.addcmul_(shifted[start], taps[:, axis, start])
    return x
