"""Sizes a season's apples from the tennis balls beside them, without depth.

    python benchmarks/photos.py DATA [MODEL]

Exits 3 if a goal is missed.
"""

import json
import sys
from datetime import date
from pathlib import Path

import numpy as np
from goals import report

import fastfruit
from fastfruit.evaluation.matching import match
from fastfruit.evaluation.sizes import INTERVAL_90


def main(folder: Path, model: str = "") -> bool:
    labels, rows = json.loads((folder / "annotations.json").read_text()), []
    pipeline = fastfruit.Pipeline(ball_mm=65.5, model=model)
    images, count = {Path(image["file_name"]).stem: image for image in labels["images"]}, 0
    for frame in fastfruit.open(folder):
        image = images[frame.name]
        own = [
            label for label in labels["annotations"] if label["image_id"] == image["id"] and label.get("diameter_mm")
        ]
        boxes = np.array([(x, y, x + width, y + height) for x, y, width, height in (label["bbox"] for label in own)])
        count += len(own)
        for row, fruit in match(pipeline.process(frame).fruits, boxes, ["apple"] * len(own)).items():
            if fruit.diameter_mm:
                day = date.fromisoformat(image["date"]).toordinal()
                rows.append((day, own[row]["diameter_mm"], fruit.diameter_mm, fruit.diameter_sd_mm))
    days, true_mm, measured_mm, sds_mm = np.array(rows).T
    errors_mm = measured_mm - true_mm
    mae_mm, covered = np.abs(errors_mm).mean(), (np.abs(errors_mm) <= INTERVAL_90 * sds_mm).mean()
    true_rate, rate = (np.polyfit(days - days[0], sizes_mm, 1)[0] for sizes_mm in (true_mm, measured_mm))
    return all(
        [
            report(
                f"{len(rows)} of {count} sized: MAE {mae_mm:.2f} mm (6), bias {errors_mm.mean():+.2f} mm", mae_mm < 6
            ),
            report(f"{covered:.0%} in the 90% interval (80–98%)", 0.8 <= covered <= 0.98),
            report(f"{rate:.3f} mm a day; the caliper has {true_rate:.3f} (5%)", abs(rate / true_rate - 1) <= 0.05),
        ]
    )


if __name__ == "__main__":
    sys.exit(0 if main(Path(sys.argv[1], "eval/apples-green"), *sys.argv[2:]) else 3)
