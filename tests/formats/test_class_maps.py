"""Class names in training, in labelling and in another tool's model."""

from pathlib import Path

from support import write_set

from fastfruit import Config
from fastfruit.crops import crop_named
from fastfruit.formats.labels import Annotation, LabelledSet, Picture
from fastfruit.labelling.labeller import Labeller
from fastfruit.methods.learned.naming import by_class
from fastfruit.training.description import as_learnt, describe


def labelled(*names):
    labels = [Annotation(0, number, (0, 0, 9, 9)) for number in range(len(names))]
    return LabelledSet(Path("set"), "complete", dict(enumerate(names)), [Picture(0, "a.jpg", 20, 20)], {0: labels})


def test_training_joins_the_classes_of_a_named_crop_and_else_keeps_the_first_sets():
    sets, lines = [labelled("fresh_apple", "rotten_apple", "leaf")], []
    assert describe(as_learnt(sets, ("apple",), lines.append), ("apple",), {}, False, print).classes == ("apple",)
    assert ["fresh_apple as apple, rotten_apple as apple" in lines[0], "1 of leaf" in lines[1]] == [True, True]
    assert as_learnt(sets, (), print)[0].names == sets[0].names
    assert as_learnt([labelled("pear"), labelled("green pears")], (), print)[1].names == {0: "pear"}


def test_a_models_classes_are_the_chosen_crop_by_their_words():
    classes = ["red_apple", "leaf", "green_apple"]
    assert by_class(classes, classes, Config(crop="apple"), crop_named).from_classes.ravel().tolist() == [1, 0, 1]


def test_label_finds_the_crop_of_old_classes_by_their_words(tmp_path, view):
    labels = write_set(tmp_path, view) / "annotations.json"
    labels.write_text(labels.read_text().replace('"apple"', '"anjou"'))
    labeller = Labeller(tmp_path, Config(), 1, {"anjou": "green pear"})
    assert labeller._settings(Config(), "").crop == "pear"
