"""What each network is asked to learn. Shapes are fixed, so nothing is read back from a GPU."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from fastfruit.inference.layout import LARGEST_FRUIT_PX, STRIDE, WINDOW_MARGIN
from fastfruit.training.canvas import OUTLINED_PER_SAMPLE
from fastfruit.training.layers import PATCH

Batch = dict[str, Tensor]

SHORTLIST, PROPOSALS_PER_SAMPLE = 64, 4
UNSURE_WEIGHT = 0.06  # of background that may be an unlabelled fruit
CROWD = 10  # fruit; an image with more counts no more, or a few piles in a shop would outweigh all of the trees
TOO_LARGE_PX = 1.4 * LARGEST_FRUIT_PX  # larger fruit is background; between the two it is ignored


class Cells(NamedTuple):
    """The detector's maps, with the cells in one row."""

    logits: Tensor  # B×C: that a cell holds the middle of a fruit or a ball
    class_logits: Tensor  # B×C×classes
    boxes: Tensor  # B×C×4
    centers: tuple[Tensor, Tensor]  # x of each column, y of each row
    peaks: Tensor  # B×C, True where no neighbour scores higher
    background_weight: Tensor  # B×C


def decode(logits: Tensor, raw_boxes: Tensor, class_logits: Tensor, batch: Batch) -> Cells:
    logits, raw = logits.float(), raw_boxes.float().flatten(2).transpose(1, 2)
    rows, columns = ((torch.arange(n, device=logits.device) + 0.5) * STRIDE for n in logits.shape[2:])
    middles = torch.cartesian_prod(rows, columns).flip(1) + raw[..., :2] * STRIDE
    sides = raw[..., 2:].clamp(-3, 5).exp() * STRIDE
    best = logits.detach()
    floor_px = batch["labelled_from_px"].flatten(1)
    weight = torch.where(sides.detach().amax(-1) >= floor_px, 1.0, UNSURE_WEIGHT) * floor_px.isfinite()
    boxes = torch.cat([middles - sides / 2, middles + sides / 2], -1)
    peaks = (functional.max_pool2d(best, 3, 1, 1) == best).flatten(1)
    by_class = class_logits.float().flatten(2).transpose(1, 2)
    return Cells(logits.flatten(1), by_class, boxes, (columns, rows), peaks, weight)


def detector_losses(cells: Cells, batch: Batch) -> Batch:
    """Cells near a box's middle predict that box, and as their score how well they do (quality focal loss)."""
    boxes, labels = batch["boxes"], batch["labels"]
    middles, sides = _middles_and_sides(boxes)
    longest = sides.amax(-1)
    present = (longest > 0) & (longest < TOO_LARGE_PX)
    wanted = present & (labels >= 0) & (longest <= LARGEST_FRUIT_PX)
    nearest, owner = torch.maximum(*_offsets(cells, middles, (0.2 * sides).clamp(min=0.56 * STRIDE), wanted)).min(-1)
    positive, owner = nearest.flatten(1) <= 1, owner.flatten(1)
    reach = torch.where(wanted[..., None], 0.32 * sides, 0.5 * sides + 2).clamp(min=0.7 * STRIDE)
    ignored = torch.maximum(*_offsets(cells, middles, reach, present)).amin(-1).flatten(1) <= 1

    # A large fruit has many cells, and counts only a little more than a small one.
    counts = torch.zeros_like(longest).scatter_add_(1, owner, positive.float())
    image_weight = CROWD / wanted.sum(1, keepdim=True).clamp(min=CROWD)
    positive_weight = positive * counts.gather(1, owner).clamp(min=1) ** -0.6 * 2 * image_weight
    total = positive_weight.sum().clamp(min=1)
    iou, hull_iou = _overlaps(cells.boxes, boxes.gather(1, owner[..., None].expand(-1, -1, 4)))
    target = positive * (0.3 + 0.7 * iou.detach())
    surprise = -cells.class_logits.log_softmax(-1).gather(2, labels.gather(1, owner).clamp(min=0)[..., None])[..., 0]
    focal = _cross_entropy(cells.logits, target) * (cells.logits.sigmoid() - target).square()
    # Part of a fruit that is too large for the detector is no fruit, also where other fruit may be unlabelled.
    across, down = _offsets(cells, middles, sides.clamp(min=1), longest >= TOO_LARGE_PX)
    on_giant = (across.square() + down.square()).amin(-1).flatten(1) < 0.1
    background_weight = torch.maximum(cells.background_weight, 0.5 * on_giant) * ~ignored * image_weight
    weight = torch.where(positive, positive_weight, background_weight)
    return {
        "score": 2 * (focal * weight).sum() / total,
        "class": 0.4 * (surprise * positive_weight).sum() / total,
        "box": 1.5 * ((1 - hull_iou) * positive_weight).sum() / total,
    }


def _offsets(cells: Cells, middles: Tensor, units: Tensor, counted: Tensor) -> tuple[Tensor, Tensor]:
    """From each box's middle to each column and to each row. They broadcast to B×rows×columns×boxes."""
    across, down = (
        ((centers[:, None] - middles[:, None, :, axis]).abs() / units[:, None, :, axis]).masked_fill(
            ~counted[:, None], 9
        )
        for axis, centers in enumerate(cells.centers)
    )
    return across[:, None], down[:, :, None]


def crop_boxes(cells: Cells, batch: Batch) -> tuple[Tensor, Tensor]:
    """Labelled boxes, shaken a little, then the detector's own strongest; and the cells of the latter."""
    middles, sides = _middles_and_sides(batch["boxes"][:, :OUTLINED_PER_SAMPLE])
    longest = sides.amax(-1, keepdim=True)
    middles = middles + 0.06 * longest * torch.randn_like(middles)
    sides = sides * torch.exp(0.11 * torch.randn_like(longest))
    # Noise on the ranking varies the negatives; labelled fruit is held back so that it does not crowd them out.
    rank = cells.logits.detach() - 20 * ~cells.peaks - 20 * (cells.background_weight == 0)
    rank, strongest = (rank + 0.7 * torch.randn_like(rank)).topk(SHORTLIST)
    on_fruit = _best_overlap(cells.boxes.detach().take_along_dim(strongest[..., None], 1), batch["boxes"]) > 0.5
    chosen = strongest.gather(1, (rank - 2.0 * on_fruit).topk(PROPOSALS_PER_SAMPLE).indices)
    proposals = cells.boxes.detach().take_along_dim(chosen[..., None], 1)
    return torch.cat([torch.cat([middles - sides / 2, middles + sides / 2], -1), proposals], 1), chosen


def take_crops(images: Tensor, boxes: Tensor, size: int) -> Tensor:
    """Sampled twice as finely and averaged, as the inference pyramid would have them."""
    count, height = boxes.shape[1], images.shape[-1]
    grid = _crop_points(boxes, 2 * size).flatten(1, 2) * (2 / height) - 1
    crops = functional.avg_pool2d(functional.grid_sample(images, grid, align_corners=False), 2)
    by_box: Tensor = crops.unflatten(2, (count, size)).transpose(1, 2).flatten(0, 1)
    return by_box


def outliner_losses(logits: Tensor, masks: Tensor, boxes: Tensor, chosen: Tensor, cells: Cells, batch: Batch) -> Batch:
    own = OUTLINED_PER_SAMPLE
    logits = logits.float().unflatten(0, (len(boxes), -1))
    is_fruit = batch["labels"][:, :own] >= 0
    proposals = boxes[:, own:]
    fruit_boxes = batch["boxes"] * (batch["labels"] >= 0)[..., None]
    overlap, nearest = _overlaps(proposals[:, :, None], fruit_boxes[:, None])[0].max(-1)
    hit = overlap > 0.45
    miss = _best_overlap(proposals, batch["boxes"]) < 0.2
    weight = torch.cat([0.5 * is_fruit, hit + miss * cells.background_weight.gather(1, chosen)], 1)
    labels = torch.cat([batch["labels"][:, :own], batch["labels"].gather(1, nearest).masked_fill(~hit, -1)], 1)
    classes = torch.arange(logits.shape[-1], device=labels.device)
    verdict = _cross_entropy(logits, (labels[..., None] == classes).float()).sum(-1)

    masks = masks.float().unflatten(0, (len(boxes), -1))[:, :own].flatten(0, 1)
    truth = _true_masks(boxes[:, :own], batch, masks.shape[-1])
    known = (batch["known"] * is_fruit[..., None]).flatten(0, 1)
    error = _cross_entropy(masks, truth)
    shares = masks.sigmoid()
    dice = 1 - (2 * (shares * truth).sum((2, 3)) + 1) / ((shares.square() + truth.square()).sum((2, 3)) + 1)
    per_mask = (4 * error.mean((2, 3)) + dice) * known
    # Where the hidden part is unknown, the whole fruit at least covers the visible part.
    covering = (error[:, 1] * (truth[:, 1] > 0.9)).mean((1, 2)) * known[:, 0] * (1 - known[:, 1])
    totals = known.sum(0).clamp(min=1)
    return {
        "verdict": (verdict * weight).sum() / weight.sum().clamp(min=1),
        "visible": per_mask[:, 0].sum() / totals[0],
        "whole": (per_mask[:, 1].sum() + 2 * covering.sum()) / totals[1],
    }


def keypoint_losses(heat: Tensor, pose: Tensor, boxes: Tensor, batch: Batch) -> Batch:
    """Each heat map is a distribution over its cells, whose target is the point spread bilinearly."""
    own, size = OUTLINED_PER_SAMPLE, heat.shape[-1]
    heat, pose = (part.float().unflatten(0, (len(boxes), -1))[:, :own].flatten(0, 1) for part in (heat, pose))
    truth = batch["poses"].masked_fill((batch["labels"][:, :own] < 0)[..., None], torch.nan).flatten(0, 1)
    points, seen, tilt, ordered = truth.split([10, 3, 1, 1], 1)
    middles, sides = _middles_and_sides(boxes[:, :own].flatten(0, 1))
    spans = WINDOW_MARGIN * sides.amax(-1).clamp(min=1)[:, None, None]
    cells = (points.unflatten(1, (5, 2)) + 0.5 - middles[:, None]) / spans * size + (size - 1) / 2
    placed = ((cells >= 0) & (cells <= size - 1)).all(-1)
    across, down = (1 - (cells.nan_to_num()[..., None] - torch.arange(size, device=heat.device)).abs()).relu().unbind(2)
    targets = (down[..., None] * across[..., None, :] * placed[..., None, None]).flatten(2)
    surprise = -heat.flatten(2).log_softmax(-1)
    as_given, swapped = (surprise * targets).sum((1, 2)), (surprise * targets[:, [0, 2, 1, 4, 3]]).sum((1, 2))
    place = torch.where(ordered[:, 0] == 0, torch.minimum(as_given, swapped), as_given)

    def mean_where_known(errors: Tensor, values: Tensor) -> Tensor:
        return (errors * values.isfinite()).sum() / values.isfinite().sum().clamp(min=1)

    seen = torch.where(cells[:, :3].isfinite().all(-1), seen * placed[:, :3], seen)
    return {
        "place": 0.5 * place.sum() / placed.sum().clamp(min=1),
        "seen": 0.3 * mean_where_known(_cross_entropy(pose[:, :3], seen.nan_to_num()), seen),
        "tilt": mean_where_known(
            functional.smooth_l1_loss(pose[:, 3:], tilt.nan_to_num(), reduction="none", beta=0.1), tilt
        ),
    }


def _true_masks(boxes: Tensor, batch: Batch, size: int) -> Tensor:
    points = _crop_points(boxes, size).flatten(0, 1) - 0.5
    to_patch = batch["to_patch"].flatten(0, 1)[:, None, None]
    in_patch = (to_patch[..., :2, :2] * points[..., None, :]).sum(-1) + to_patch[..., :2, 2]
    patches = batch["masks"].flatten(0, 1).float() / 255
    return functional.grid_sample(patches, (in_patch + 0.5) * (2 / PATCH) - 1, align_corners=False)


def _crop_points(boxes: Tensor, size: int) -> Tensor:
    """…×size×size×2 places in the image, measured from its corner."""
    middles, sides = _middles_and_sides(boxes)
    steps = (torch.arange(size, device=boxes.device) + 0.5) / size - 0.5
    offsets = torch.stack(torch.meshgrid(steps, steps, indexing="xy"), -1)
    return middles[..., None, None, :] + offsets * (WINDOW_MARGIN * sides.amax(-1))[..., None, None, None]


def _middles_and_sides(boxes: Tensor) -> tuple[Tensor, Tensor]:
    return (boxes[..., :2] + boxes[..., 2:]) / 2, boxes[..., 2:] - boxes[..., :2]


def _overlaps(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    """IoU, and generalised IoU, which also pulls boxes that do not touch."""

    def area(low: Tensor, high: Tensor) -> Tensor:
        sides = (high - low).clamp(min=0)
        return sides[..., 0] * sides[..., 1]

    (low_a, high_a), (low_b, high_b) = first.chunk(2, -1), second.chunk(2, -1)
    shared = area(torch.maximum(low_a, low_b), torch.minimum(high_a, high_b))
    union = area(low_a, high_a) + area(low_b, high_b) - shared + 1e-6
    hull = area(torch.minimum(low_a, low_b), torch.maximum(high_a, high_b)) + 1e-6
    return shared / union, shared / union - 1 + union / hull


def _best_overlap(boxes: Tensor, labelled: Tensor) -> Tensor:
    return _overlaps(boxes[:, :, None], labelled[:, None])[0].amax(-1)


def _cross_entropy(logits: Tensor, target: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits, target, reduction="none")
