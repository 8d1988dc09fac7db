"""Gives SAM 2.1 tiny's masks to the fruit of a set that `fastfruit label` wrote, as the shipped models' cards describe.

A model that learnt from its own masks would keep its own errors. This needs `pip install transformers`.

    python tools/sam_masks.py SET...
"""

import sys
from pathlib import Path

import numpy as np
import torch
from transformers import Sam2Model, Sam2Processor

from fastfruit.formats.labels import coco, load_labels
from fastfruit.formats.patch import Patch
from fastfruit.labelling.merging import polygons
from fastfruit.sources.labelled import LabelledFrames

NAME = "facebook/sam2.1-hiera-tiny"
MIN_SIDE_PX, MOST_BOXES = 24, 14  # the largest of each image


def main(folders: list[Path]) -> None:
    processor, model = Sam2Processor.from_pretrained(NAME), Sam2Model.from_pretrained(NAME).eval()
    for folder in folders:
        labelled = load_labels(folder)
        frames = LabelledFrames(labelled)
        for picture in labelled.pictures:
            labels = [
                label
                for label in labelled.annotations[picture.id]
                if label.is_sure and min(label.bbox[2:]) >= MIN_SIDE_PX and (label.score or not label.segmentation)
            ]
            labels = sorted(labels, key=lambda label: -label.bbox[2] * label.bbox[3] * (label.score or 1))[:MOST_BOXES]
            if not labels:
                continue
            rgb = np.ascontiguousarray(frames.read(picture).color[..., ::-1])
            inputs = processor(images=rgb, input_boxes=[[list(label.box) for label in labels]], return_tensors="pt")
            with torch.inference_mode(), torch.autocast("cpu", torch.bfloat16, torch.cpu._is_avx512_bf16_supported()):
                outputs = model(**inputs, multimask_output=False)
            (masks,) = processor.post_process_masks(outputs.pred_masks.float(), inputs["original_sizes"])
            for label, mask, score in zip(
                labels, masks[:, 0].numpy(), outputs.iou_scores.ravel().tolist(), strict=True
            ):
                if mask.any():
                    label.segmentation, label.mask_score = polygons(Patch(0, 0, mask).tight()), round(score, 3)
        coco.write(labelled, f"Labels with a score are model-labelled by fastfruit, and masks with one by {NAME}.")


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
