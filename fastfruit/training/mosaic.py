"""Shows the detector several training images as one.

In a small image, every deep feature feels the zero padding at the border. A network that knows only those sees false
fruit in the middle of a large one.
"""

from collections.abc import Callable

from torch import Tensor

SIDE = 3  # images
FRACTION = 0.65  # of the batches


def through_mosaic(network: Callable[[Tensor], tuple[Tensor, ...]], images: Tensor) -> tuple[Tensor, ...]:
    """Returns each image's own part of the maps. Their number is a multiple of SIDE²."""
    joined = images.unflatten(0, (-1, SIDE, SIDE)).permute(0, 3, 1, 4, 2, 5).flatten(4, 5).flatten(2, 3)
    parts = (maps.unflatten(3, (SIDE, -1)).unflatten(2, (SIDE, -1)) for maps in network(joined))
    return tuple(part.permute(0, 2, 4, 1, 3, 5).flatten(0, 2) for part in parts)
