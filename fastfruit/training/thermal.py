"""Fits the thermal method's SVM, on labelled images or on rendered ones."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import cv2
import msgspec
import numpy as np
from sklearn.svm import LinearSVC

from fastfruit.arrays import Array
from fastfruit.errors import InputError
from fastfruit.formats.labels import LabelledSet, load_labels
from fastfruit.frame import Frame
from fastfruit.methods.thermal import SVM_FILE, Svm
from fastfruit.methods.thermal.warm_regions import find_warm_regions
from fastfruit.scenes.heat import STYLES, thermal_frame, thermal_views
from fastfruit.sources.labelled import LabelledFrames
from fastfruit.trace import Trace

RENDERED_SEEDS = range(1_000_000, 1_000_120)  # far from the seeds of tests and benchmarks
MIN_EXAMPLES = 5  # of each kind


def train_thermal(datasets: list[Path], out: Path, report: Callable[[str], None]) -> None:
    """Without datasets, it learns from rendered scenes."""
    if (out / SVM_FILE).exists():
        raise InputError(f"{out} already holds a model; choose another --out")
    sets = [load_labels(path) for path in datasets]
    label = sets[0].classes()[0] if sets else "apple"
    features, is_fruit, areas = _examples(_labelled(sets, label) if sets else _rendered())
    if min(is_fruit.sum(), (~is_fruit).sum()) < MIN_EXAMPLES:
        raise InputError(
            f"the images have {is_fruit.sum()} warm regions on fruit and {(~is_fruit).sum()} elsewhere; "
            f"add images until there are {MIN_EXAMPLES} of each"
        )
    mean, spread = features.mean(axis=0), features.std(axis=0) + 1e-6
    svm = LinearSVC(C=1, dual=False).fit((features - mean) / spread, is_fruit, np.sqrt(areas / areas.mean()))
    weights = svm.coef_[0] / spread
    model = Svm(1, label, tuple(weights.round(5).tolist()), round(float(svm.intercept_[0] - weights @ mean), 5))
    right = ((model.scores(features) > 0.5) == is_fruit).mean()
    report(f"{is_fruit.sum()} warm regions on fruit and {(~is_fruit).sum()} elsewhere: {right:.1%} told apart")
    out.mkdir(parents=True, exist_ok=True)
    (out / SVM_FILE).write_bytes(msgspec.json.format(msgspec.json.encode(model)) + b"\n")


def _examples(pictures: Iterable[tuple[Frame, Array]]) -> tuple[Array, Array, Array]:
    """Each warm region's features, whether it lies mostly on fruit, and its area."""
    features, is_fruit, areas = [], [], []
    for frame, fruit in pictures:
        found = find_warm_regions(frame, Trace())
        features.append(found.features)
        for left, top, mask in found.regions:
            window = fruit[:: found.shrink, :: found.shrink][top : top + len(mask), left : left + mask.shape[1]]
            is_fruit.append(window[mask != 0].mean() > 0.6)
            areas.append(mask.sum() / fruit.size * found.shrink**2)
    return np.concatenate(features), np.array(is_fruit, bool), np.array(areas)


def _rendered() -> Iterator[tuple[Frame, Array]]:
    for view in thermal_views(RENDERED_SEEDS):
        yield from ((thermal_frame(view, style), view.ids > 0) for style in STYLES)


def _labelled(sets: list[LabelledSet], name: str) -> Iterator[tuple[Frame, Array]]:
    for labelled in sets:
        for picture in labelled.pictures:
            fruit = np.zeros((picture.height, picture.width), np.uint8)
            for label in labelled.annotations[picture.id]:
                if labelled.names[label.category_id] != name:
                    continue
                x, y, width, height = label.bbox
                if (mask := label.mask(picture.width, picture.height)) is not None:
                    fruit |= mask
                else:
                    cv2.ellipse(fruit, ((x + width / 2, y + height / 2), (width, height), 0), (1,), cv2.FILLED)
            yield LabelledFrames(labelled).read(picture), fruit
