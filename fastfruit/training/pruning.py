"""Makes a detector faster, by dropping the channels that its others can stand in for."""

import torch
from torch import Tensor, nn

from fastfruit.training.augment import augment
from fastfruit.training.composer import Composer
from fastfruit.training.networks import Detector, refit

LANES = 16  # the INT8 kernels take channels in groups of this many
PICTURES = 48  # to learn from what the channels have in common


@torch.no_grad()
def halve(detector: Detector, composer: Composer) -> None:
    """Halves every inner width. Training must follow, to win back what that loses."""
    images = augment(torch.stack([torch.from_numpy(composer.sample()["image"]) for _ in range(PICTURES)]))
    detector.train()  # so that the batch norms take up the dropped channels' means
    for *makers, reader, reader_norm in detector.inner_chains():
        assert isinstance(reader, nn.Conv2d)
        assert isinstance(reader_norm, nn.BatchNorm2d)
        covariance = _input_covariance(detector, reader, images)
        gain = reader_norm.weight / (reader_norm.get_buffer("running_var") + reader_norm.eps).sqrt()
        taps = (reader.weight * gain[:, None, None, None]).transpose(0, 1).flatten(1).double()
        kept = _most_telling(covariance, taps @ taps.T, LANES * max(1, len(covariance) // (2 * LANES)))
        from_kept = torch.linalg.solve(covariance[kept][:, kept], covariance[kept]).float()
        refit(reader, {"weight": torch.einsum("oihw,ki->okhw", reader.weight, from_kept)})
        for layer in makers:
            refit(layer, {name: value[kept] for name, value in layer.state_dict().items() if value.ndim})


def _input_covariance(detector: Detector, layer: nn.Module, images: Tensor) -> Tensor:
    inputs: list[Tensor] = []
    with layer.register_forward_pre_hook(lambda _, given: inputs.append(given[0])):
        detector(images)
    covariance = inputs[0].transpose(0, 1).flatten(1).cov().double()
    return covariance + 1e-5 * covariance.diag().mean() * torch.eye(len(covariance))


def _most_telling(covariance: Tensor, importance: Tensor, count: int) -> list[int]:
    """Takes, again and again, the channel that explains most of what the reader still lacks."""
    kept: list[int] = []
    for _ in range(count):
        gains = ((importance @ covariance) * covariance).sum(0) / covariance.diag().clamp(min=1e-12)
        gains[kept] = -1
        kept.append(best := int(gains.argmax()))
        covariance = covariance - torch.outer(covariance[best], covariance[best]) / covariance[best, best]
    return kept
