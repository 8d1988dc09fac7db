"""python -m fastfruit.training.classifiers TRAIN"""

import argparse
import itertools
from pathlib import Path

from fastfruit.scenes import heat
from fastfruit.training.classifiers import examples, photos, scenes
from fastfruit.training.classifiers.perceptron import fit
from fastfruit.training.thermal import RENDERED_SEEDS

VIEWS, CLOSE_UPS = 300, 60


def main() -> None:
    parser = argparse.ArgumentParser(description="Fits the classifiers in models/classifiers again, and replaces them.")
    parser.add_argument("train", type=Path, help="the folder of the sets that its README.md names")
    train = parser.parse_args().train
    prints = [color for color, _ in photos.labelled(train / "not-fruit")]
    views, close_ups = [scenes.view(index, prints) for index in range(VIEWS)], [*map(scenes.close_up, range(CLOSE_UPS))]
    red = examples.red_pictures(train, close_ups)
    green = examples.green_pictures(train)
    fit("gray-regions", examples.gray_regions(red), 24, votes=2)
    others = [*examples.still_lifes(views), *examples.reddish(views, red)]
    fit("gray-circles", examples.gray_circles(red + others), 24, votes=3)
    fit("gray-relief", examples.gray_reliefs(views, red), 16, votes=3)
    bumps = itertools.chain(examples.rendered_bumps(views), examples.photo_bumps(red + green), examples.flat_bumps())
    fit("depth-bumps", bumps, 64, votes=3)
    fit("rough-clusters", examples.rough_clusters([*red, *green], views), 32)
    heated = [*heat.thermal_views(RENDERED_SEEDS), *(view for view in views if not view.on_soil.any())]
    fit("thermal-circles", examples.thermal_circles(heated, red), 16)


if __name__ == "__main__":
    main()
