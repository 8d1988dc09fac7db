"""Fits one classifier, and writes its file."""

import warnings
from collections.abc import Iterable

import msgspec
import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from fastfruit.arrays import Array
from fastfruit.methods import classifier

Examples = Iterable[tuple[Array, Array, Array]]  # features, whether each row is fruit, and its weight


def fit(name: str, examples: Examples, units: int, votes: int = 1) -> None:
    """With more `votes`, it is the mean of that many perceptrons, which depends less on chance."""
    features, is_fruit, weights = map(np.concatenate, zip(*examples, strict=True))
    # Light rows are thinned out, and those that stay stand for the others.
    weights = weights / weights.mean()
    kept = np.random.default_rng(0).random(len(weights)) < 2 * weights
    features, is_fruit, weights = features[kept].astype(np.float32), is_fruit[kept], weights[kept].clip(0.5)
    mean, spread = features.mean(axis=0), features.std(axis=0) + 1e-6
    networks = [_fitted((features - mean) / spread, is_fruit, weights, units, seed) for seed in range(votes)]
    first = np.hstack([network.coefs_[0] for network in networks]).astype(float) / spread[:, None]
    hidden = np.vstack([first, np.concatenate([network.intercepts_[0] for network in networks]) - mean @ first])
    bias = sum(network.intercepts_[1] for network in networks)
    output = np.append([network.coefs_[1] for network in networks], bias).astype(float) / votes
    model = classifier.Classifier(1, hidden.round(4).tolist(), output.round(4).tolist())
    (classifier.FOLDER / f"{name}.json").write_bytes(msgspec.json.encode(model) + b"\n")
    classifier.shipped.cache_clear()
    found = model.logits(features) > 0
    right = (found & is_fruit).sum()
    print(f"{name}: {right} of {is_fruit.sum()} fruit, and {found.sum() - right} of {(~is_fruit).sum()} others")


def _fitted(features: Array, is_fruit: Array, weights: Array, units: int, seed: int) -> MLPClassifier:
    network = MLPClassifier(
        (units,), alpha=0.03, batch_size=512, random_state=seed, warm_start=True, n_iter_no_change=99
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        for rate, epochs in ((0.004, 50), (0.0005, 15)):
            network.set_params(learning_rate_init=rate, max_iter=epochs)
            network.fit(features, is_fruit, weights / weights.mean())
    return network
