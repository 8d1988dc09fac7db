"""Diameter and length of rendered pears, mangoes and lemons at 0.5 to 1 m, tilted up to 30°, with stereo noise.

python benchmarks/oblong.py

Exits 3 if a goal is missed.
"""

import sys

import numpy as np
from goals import report

from fastfruit import Camera, Pipeline
from fastfruit.evaluation.rendered import compare_with_truth
from fastfruit.evaluation.sizes import INTERVAL_90
from fastfruit.scenes import greenhouse
from fastfruit.scenes.tree_fruit import TREE_FRUIT

CAMERA = Camera(1280, 720, 910, 910, 639.5, 359.5)
DIAMETERS_MM = {"pear": (55, 80), "mango": (65, 95), "lemon": (48, 68)}
SEEDS, PER_FRAME = range(9000, 9012), 5
GOAL_ERROR, GOAL_COVERAGE = 0.04, (0.8, 0.98)


def main() -> int:
    print("rendered fruit sized with length  diameter error  length error  in 90% interval")
    every = []
    for crop, range_mm in DIAMETERS_MM.items():
        pipeline, rows = Pipeline(crop=crop), []
        for seed in SEEDS:
            rng = np.random.default_rng(seed)
            ratios = rng.uniform(*TREE_FRUIT[crop].lengths, PER_FRAME)
            sizes_mm = [
                (crop, mm, mm * ratio) for mm, ratio in zip(rng.uniform(*range_mm, PER_FRAME), ratios, strict=True)
            ]
            view = greenhouse(seed, distance_m=rng.uniform(0.5, 1), sizes_mm=sizes_mm, tilt_deg=30).render(CAMERA)
            for truth, fruit, _, error_mm in compare_with_truth(view, pipeline.process(view.frame())):
                if error_mm is None:
                    rows.append([np.nan] * 3)
                else:
                    length = abs((fruit.length_mm or np.nan) / truth.length_mm - 1)
                    rows.append(
                        [abs(error_mm) / truth.diameter_mm, length, abs(error_mm) <= INTERVAL_90 * fruit.diameter_sd_mm]
                    )
        every += rows
        print_row(crop, rows)
    diameter, length, coverage = print_row("all", every)
    text = f"errors {diameter:.1%} and {length:.1%} ({GOAL_ERROR:.0%}), {coverage:.0%} in the interval (80–98%)"
    met = max(diameter, length) <= GOAL_ERROR and GOAL_COVERAGE[0] <= coverage <= GOAL_COVERAGE[1]
    return 0 if report(text, met) else 3


def print_row(name: str, rows: list) -> np.ndarray:
    (sized, with_length, _), means = np.isfinite(rows).sum(axis=0), np.nanmean(rows, axis=0)
    print(f"{name:8} {len(rows):5} {sized:5} {with_length:11} {means[0]:15.1%} {means[1]:13.1%} {means[2]:16.0%}")
    return means


if __name__ == "__main__":
    sys.exit(main())
