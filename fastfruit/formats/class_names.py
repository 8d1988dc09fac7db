"""Which crop a class of a labelled set, or of another tool's model, stands for."""

import re
import unicodedata
from collections.abc import Collection

from fastfruit.crops import BALL, CROPS

_STATES = "fresh|rotten|ripe|unripe|raw|good|bad|red|green|yellow"  # which are often written without a space
_NO_FRUIT = {
    *(
        BALL,
        "no",
        "non",
        "not",
        "leaf",
        "leaves",
        "tree",
        "trees",
        "plant",
        "plants",
        "branch",
        "trunk",
        "stem",
        "stems",
    ),
    *(
        "stalk",
        "peduncle",
        "pedicel",
        "calyx",
        "flower",
        "flowers",
        "blossom",
        "bud",
        "cluster",
        "truss",
        "crate",
        "bin",
    ),
}


def class_name(text: str) -> str:
    """One spelling, whatever the keyboard and the system that it was typed on."""
    return unicodedata.normalize("NFKC", text).strip().lower()


def crop_in(name: str, crops: Collection[str]) -> str | None:
    """The one of `crops` that is this name, or a word of it, as in rotten_apples. Not so pineapple, or apple_leaf."""
    if name in crops:
        return name
    words = re.findall(r"[^\W\d_]+", name)
    places = {}
    for crop in (*crops, *CROPS):
        stem = re.escape(" ".join(re.findall(r"[^\W_]+", crop)))
        plural = f"{stem[:-1]}(y|ies)" if stem.endswith("y") else f"{stem}(e?s)?"
        if stem and (found := re.search(rf"\b({_STATES})?{plural}\b", " ".join(words))):
            places[crop] = found.end(), len(crop)
    last = max(places, key=places.__getitem__, default=None)  # a cherry tomato is a tomato
    return last if last in crops and not _NO_FRUIT & {*words} else None
