"""Hard negative mining: finds where a detector sees fruit in photos that have none."""

import cv2
import numpy as np
import torch
from numpy.random import Generator

from fastfruit.crops import BALL
from fastfruit.inference.letterbox import letterbox, scaled
from fastfruit.training import losses
from fastfruit.training.colors import repainting
from fastfruit.training.networks import Networks
from fastfruit.training.photos import Photos, Spot
from fastfruit.training.rendered import bare_tree, log_uniform

SIDES_PX = (128, 700)  # of a photo, as the detector sees it
REPAINTED = 0.7  # of the photos
RENDERED = 0.25  # trees for each photo: few photos show single leaves, which look like green fruit
MIN_SCORE, PER_PHOTO, MAX_SPOTS = 0.15, 2, 1200


@torch.no_grad()
def mine(networks: Networks, photos: Photos, rng: Generator, count: int) -> None:
    """Looks at `count` of the photos. The newest spots displace the oldest."""
    detector, device = networks.detector.eval(), next(networks.parameters()).device
    is_fruit = torch.tensor([name != BALL for name in networks.info.all_classes], device=device)
    real = [photos.without_fruit[index] for index in rng.permutation(len(photos.without_fruit))[:count]]
    trees = [bare_tree(rng) for _ in range(int(RENDERED * len(real)))]
    for photo, repainted in [*((photo, REPAINTED) for photo in real), *((tree, 0) for tree in trees)]:
        size = np.array([photo.image.width, photo.image.height])
        scale = log_uniform(rng, *SIDES_PX) / size.max()
        level, _ = photo.image.level_for(1 / scale)
        width, height = (64 * np.ceil(size * scale / 64)).astype(int).tolist()
        canvas = cv2.cvtColor(
            letterbox(level, scaled(size.tolist(), scale), (width, height)).canvas, cv2.COLOR_BGRA2BGR
        )
        colors = repainting(rng) if rng.random() < repainted else np.eye(3)
        canvas = cv2.transform(canvas, colors)
        logits, boxes, classes = detector(torch.from_numpy(canvas)[None].to(device).permute(0, 3, 1, 2).float())
        cells = losses.decode(logits, boxes, classes, {"labelled_from_px": 0 * logits})
        scores = cells.logits[0].sigmoid() * cells.peaks[0] * (cells.class_logits[0].softmax(-1) * is_fruit).sum(-1)
        best = scores.topk(PER_PHOTO).indices
        for box in cells.boxes[0, best[scores[best] > MIN_SCORE]].cpu().numpy() / scale:
            photos.confusing.append(Spot(photo, (box[:2] + box[2:]) / 2, float(np.max(box[2:] - box[:2])), colors))
    del photos.confusing[:-MAX_SPOTS]
    detector.train()
