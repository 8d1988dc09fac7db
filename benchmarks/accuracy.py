"""Scores the shipped models on real images, with default settings.

    python benchmarks/accuracy.py DATA [trees] [photos] [no-fruit] [crops] [vegetables] [--quality accurate]

Exits 3 if a goal is missed.
"""

import argparse
import sys
from pathlib import Path

import cv2
from goals import report

import fastfruit
from fastfruit import Config, Pipeline
from fastfruit.evaluation.scorecard import evaluate
from fastfruit.formats.labels import load_labels
from fastfruit.training.description import HELD_OUT

PARTS = ("trees", "photos", "no-fruit", "crops", "vegetables")


def at_least(data: Path, name: str, config: Config, **goals: float) -> tuple[bool, dict]:
    """A training set is scored on the photos that `train` holds out."""
    labelled = load_labels(data / name)
    scores = evaluate(labelled.split(HELD_OUT)[1] if name.startswith("train") else labelled, config)
    figures = [
        f"{key} {scores[key]:.3f}" + (f" ({goals[key]})" if key in goals else "")
        for key in ("ap50", "recall", "precision")
        if scores[key] is not None
    ]
    met = all(scores[key] >= goal for key, goal in goals.items())
    return report(f"{name}, {scores['labelled']} fruit: {', '.join(figures)}", met), scores


def trees(data: Path, config: Config) -> list[bool]:
    goal, names = 0.95 if config.quality == "accurate" else 0.85, ("apples-tof-rgbd", "apples-stereo-rgbd")
    met = [at_least(data, f"eval/{name}/visible.json", config, recall=goal)[0] for name in names]
    sizes = evaluate(load_labels(data / "eval/apples-lab-rgbd"), config)["sizes"]
    text = f"apples-lab-rgbd, {sizes['sized']} sized: MAE {sizes['mae_mm']:.2f} mm (2.2), slope {sizes['slope']:.2f}"
    return [*met, report(f"{text} (0.9 to 1.1)", sizes["mae_mm"] <= 2.2 and 0.9 <= sizes["slope"] <= 1.1)]


def photos(data: Path, config: Config) -> list[bool]:
    met, green = at_least(data, "eval/apples-green", config, recall=0.98)
    found, balls = green["balls_found"], green["balls"]
    return [
        met,
        report(f"apples-green: {found} of {balls} balls are taken for fruit (5%)", found <= balls / 20),
        at_least(data, "eval/apples-fuji", config, ap50=0.82 if config.quality == "accurate" else 0.8)[0],
        at_least(data, "eval/apples-fuji-whole", config, recall=0.8, precision=0.7)[0],
        at_least(data, "eval/apples-close", config, ap50=0.9)[0],
    ]


def no_fruit(data: Path, config: Config) -> list[bool]:
    pipeline = Pipeline(config)
    everyday, balls = (
        [[fruit.score for fruit in pipeline.process(frame).fruits] for frame in fastfruit.open(data / "eval" / name)]
        for name in ("no-fruit-everyday", "no-fruit-balls")
    )
    scores = [score for photo in everyday for score in photo]
    rate, high = 100 * len(scores) / len(everyday), sum(score >= config.pick_min_score for score in scores)
    with_one = sum(map(bool, balls))
    return [
        report(f"no-fruit-everyday: {rate:.0f} false positives in 100 photos (10); {high} could be picked", rate <= 10),
        report(f"no-fruit-balls: fruit in {with_one} of {len(balls)} photos (10%)", with_one <= len(balls) / 10),
    ]


def crops(data: Path, config: Config) -> list[bool]:
    sets = {"eval/oranges-tree": "orange", "train/pears-latvia": "pear", "train/mangoes": "mango"}
    return [at_least(data, name, config.replace(crop=crop), recall=0.7)[0] for name, crop in sets.items()]


def vegetables(data: Path, config: Config) -> list[bool]:
    config = config.replace(method="keypoints")
    rim = evaluate(load_labels(data / "eval/vegetables-keypoints"), config)["keypoints"]["rim_points"]
    return [
        at_least(data, "eval/tomatoes-greenhouse", config, ap50=0.7)[0],
        at_least(data, "eval/peppers-greenhouse", config, recall=0.5)[0],
        at_least(data, "eval/vegetables-web", config, ap50=0.55)[0],
        report(f"vegetables-keypoints: {rim:.0%} of the rim points are right (75%)", rim >= 0.75),
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds eval/ and train/")
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all")
    parser.add_argument("--quality", default="fast")
    data, chosen, quality = vars(parser.parse_args()).values()
    cv2.setNumThreads(1)
    parts = dict(zip(PARTS, (trees, photos, no_fruit, crops, vegetables), strict=True))
    verdicts = [met for name in chosen or PARTS for met in parts[name](data, Config(quality=quality))]
    sys.exit(0 if all(verdicts) else 3)
