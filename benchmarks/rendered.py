"""Centre and diameter error on rendered apples at 1 m, through a distorting lens, corners included.

    python benchmarks/rendered.py [MODEL]

Exits 1 if a goal is missed.
"""

import sys

import numpy as np

from fastfruit import Camera, Pipeline
from fastfruit.evaluation.rendered import compare_with_truth
from fastfruit.evaluation.sizes import INTERVAL_90
from fastfruit.scenes import orchard

CAMERA = Camera(1280, 720, 910, 910, 631, 366, (-0.1, 0.04, 0.001, -0.0012, -0.005))
SEEDS = range(8000, 8040)
BANDS = {
    "0–10% hidden": (0.9, 1.01),
    "10–30% hidden": (0.7, 0.9),
    "30–50% hidden": (0.5, 0.7),
    "0–50% hidden": (0.5, 1.01),
}
GOAL_CENTER_MM, GOAL_DIAMETER_MM = 8, 3


def main() -> int:
    pipeline, errors, false = Pipeline(model=(sys.argv[1:] or [""])[0]), [], []
    for seed in SEEDS:
        view = orchard(seed, distance_m=0.96, length_m=1.7, fruit_per_m2=16, redness=seed % 4 / 3 - 0.1).render(CAMERA)
        result = pipeline.process(view.frame())
        errors += (compared := compare_with_truth(view, result))
        false += [fruit for fruit in result.fruits if all(fruit is not error.fruit for error in compared)]
    groups = {name: [e for e in errors if low <= e.truth.visible < high] for name, (low, high) in BANDS.items()}
    groups["the corners"] = [e for e in groups["0–50% hidden"] if (np.abs(e.truth.center_m[:2]) > (0.45, 0.22)).all()]

    print(f"{'rendered':14} fruit found sized  centre p95 mm  diameter MAE mm  bias mm  in 90% interval")
    figures = {}
    for name, group in groups.items():
        sized = [error for error in group if error.center_mm is not None]
        center_mm, diameter_mm, sd_mm = np.array(
            [(e.center_mm, e.diameter_mm, e.fruit.diameter_sd_mm) for e in sized]
        ).T
        figures[name] = p95_mm, mae_mm = np.percentile(center_mm, 95), np.abs(diameter_mm).mean()
        counts = f"{len(group):5} {sum(error.fruit is not None for error in group):5} {len(sized):5}"
        coverage = np.mean(np.abs(diameter_mm) <= INTERVAL_90 * sd_mm)
        print(f"{name:14} {counts} {p95_mm:14.1f} {mae_mm:16.2f} {diameter_mm.mean():+8.2f} {coverage:16.0%}")
    print(f"{len(false)} false fruit in {len(SEEDS)} frames; {sum(not f.unmeasured for f in false)} of them placed")
    print(f"Goals: centre p95 {GOAL_CENTER_MM} mm at 0–50% hidden; diameter MAE {GOAL_DIAMETER_MM} mm at 30–50% hidden")
    return int(figures["0–50% hidden"][0] > GOAL_CENTER_MM or figures["30–50% hidden"][1] > GOAL_DIAMETER_MM)


if __name__ == "__main__":
    sys.exit(main())
