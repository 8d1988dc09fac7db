"""The small classifiers with which the methods judge what their papers' steps have found."""

from functools import cache, cached_property
from typing import Literal

import msgspec
import numpy as np

from fastfruit.arrays import Array
from fastfruit.formats.documents import read_document
from fastfruit.inference.model import SHIPPED

FOLDER = SHIPPED / "classifiers"


class Classifier(msgspec.Struct, frozen=True, forbid_unknown_fields=True, dict=True):
    """A perceptron with one hidden layer. The last row of each layer is its bias."""

    version: Literal[1]
    hidden: list[list[float]]
    output: list[float]

    @cached_property
    def _layers(self) -> tuple[Array, Array]:
        return np.array(self.hidden, np.float32), np.array(self.output, np.float32)

    def logits(self, features: Array) -> Array:
        hidden, output = self._layers
        return np.asarray(np.maximum(features @ hidden[:-1] + hidden[-1], 0) @ output[:-1] + output[-1])


@cache
def shipped(name: str) -> Classifier:
    return read_document(FOLDER / f"{name}.json", Classifier, "classifier")
