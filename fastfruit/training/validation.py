"""Scores a new model on its held-out photos."""

from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
import msgspec

from fastfruit.config import Config
from fastfruit.evaluation.scorecard import evaluate
from fastfruit.formats.labels import LabelledSet
from fastfruit.inference.model import Model
from fastfruit.training.mistakes import Mistakes

SCORES_FILE, MISTAKES_FILE = "scores.json", "mistakes.jpg"
POOR_AP50 = 0.5


def validate(parts: list[LabelledSet], model: Model, report: Callable[[str], None]) -> str:
    """Writes the scores and the worst mistakes into the model's folder. Returns what is wrong, if anything."""
    method = "keypoints" if model.info.keypoints else "fused"
    config = Config(method=method, model=str(model.folder), quality=model.info.quality)
    mistakes, scores = Mistakes(), list[dict[str, Any]]()
    for part in parts:
        if part.pictures:
            scores.append(last := evaluate(part.naming(model.info.classes), config, partial(mistakes.add, part)))
            precision = "" if last["ap50"] is None else f"AP50 {last['ap50']:.3f}, "
            found = f"{last['matched']} of {last['labelled']} fruit found, {last['unmatched']} without a label"
            report(f"{last['dataset']}, {last['images']} images held out: {precision}{found}")
    document = msgspec.json.format(msgspec.json.encode({"version": 1, "sets": scores}))
    (model.folder / SCORES_FILE).write_bytes(document + b"\n")
    (model.folder / MISTAKES_FILE).write_bytes(cv2.imencode(".jpg", mistakes.sheet())[1].tobytes())

    judged = [own for own in scores if own["ap50"] is not None]
    if not judged:
        return "no photo with fruit was held out, so nothing is known of this model; label more photos"
    # Partial labels make AP50 a loose lower bound, so recall stands in for it.
    merit, name = min((own["recall" if own["labels"] == "partial" else "ap50"] or 0, own["dataset"]) for own in judged)
    if merit < POOR_AP50:
        return (
            f"this model is poor: it scores {merit:.2f} on {name}, and a usable one scores over {POOR_AP50}. "
            f"Look at {MISTAKES_FILE}; then correct or add labels, or train for more --minutes"
        )
    return ""
