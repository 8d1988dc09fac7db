import numpy as np
import pytest

from fastfruit.methods import classifier
from fastfruit.scenes.heat import thermal_views
from fastfruit.training.classifiers import examples, perceptron, scenes


@pytest.fixture(scope="module")
def views():
    prints = [np.random.default_rng(0).integers(0, 256, (200, 200, 3), np.uint8)]
    return [scenes.view(1000 + index, prints) for index in (2, 5)] + [scenes.close_up(1000)]


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("gray-regions", lambda _, shown: examples.gray_regions(shown)),
        ("gray-circles", lambda _, shown: examples.gray_circles(shown)),
        ("gray-relief", examples.gray_reliefs),
        ("depth-bumps", lambda views, shown: [*examples.rendered_bumps(views), *examples.photo_bumps(shown)]),
        ("rough-clusters", lambda views, shown: examples.rough_clusters(shown, views)),
        ("thermal-circles", lambda views, _: examples.thermal_circles([*views, *thermal_views(range(2))], [])),
    ],
)
def test_each_shipped_classifier_suits_todays_features_on_new_scenes(views, name, make):
    shown = [examples.Shown(view.color, view.ids.astype(np.uint8)) for view in views]
    features, is_fruit, weights = map(np.concatenate, zip(*make(views, shown), strict=True))
    found = classifier.shipped(name).logits(features) > 0
    assert np.average(found[is_fruit], weights=weights[is_fruit]) > 0.5
    assert np.average(found == is_fruit, weights=weights) > 0.8


def test_a_fitted_file_gives_the_fitted_answers(tmp_path, monkeypatch):
    monkeypatch.setattr(classifier, "FOLDER", tmp_path)
    features = np.random.default_rng(0).normal([5, -40], [0.1, 30], (4000, 2))
    is_fruit = np.abs(features[:, 0] - 5) < 0.07
    perceptron.fit("band", [(features, is_fruit, np.ones(4000))], 8)
    assert ((classifier.shipped("band").logits(features) > 0) == is_fruit).mean() > 0.95
