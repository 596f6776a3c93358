import random

import naive_bayes as nb
import pytest

from fairmark import assert_close

CLASSES = ["oak", "elm", "yew", "ash"]


def predictions(seed):
    """True labels, and predictions that are right more often than chance."""
    rng = random.Random(seed)
    true = rng.choices(CLASSES, [1, 2, 3, 5], k=73)
    return true, [label if rng.random() < 0.5 else rng.choice(CLASSES) for label in true]


@pytest.mark.question("confusion_matrix")
def test_confusion_random(reference):
    """follows the given order of the classes"""
    true, predicted = predictions(1)
    expected = reference.confusion_matrix(true, predicted, CLASSES)
    assert_close(nb.confusion_matrix(true, predicted, list(CLASSES)), expected)


@pytest.mark.question("confusion_matrix")
def test_confusion_absent_class():
    """keeps a row and a column for a class that never occurs"""
    found = nb.confusion_matrix(["ash", "ash", "ash"], ["oak", "ash", "oak"], ["ash", "elm", "oak"])
    assert_close(found, [[1, 0, 2], [0, 0, 0], [0, 0, 0]])


@pytest.mark.question("accuracy")
def test_accuracy_random(reference):
    """handles several classes of different sizes"""
    for seed in (2, 3):
        true, predicted = predictions(seed)
        assert_close(nb.accuracy(true, predicted), reference.accuracy(true, predicted))


@pytest.mark.question("accuracy")
def test_accuracy_extremes():
    """handles predictions that are all right or all wrong"""
    assert_close(nb.accuracy(["oak"], ["oak"]), 1.0)
    assert_close(nb.accuracy(["oak", "elm"], ["elm", "ash"]), 0.0)


@pytest.mark.question("precision_recall_f1", weight=2)
def test_measures_random(reference):
    """measures each of several labels against the rest"""
    true, predicted = predictions(4)
    for label in CLASSES:
        expected = reference.precision_recall_f1(true, predicted, label)
        assert_close(nb.precision_recall_f1(true, predicted, label), expected)


@pytest.mark.question("precision_recall_f1")
def test_measures_zero_denominators():
    """gives 0 wherever a denominator is 0, and only there"""
    true, predicted = ["oak", "elm", "ash"], ["elm", "yew", "ash"]
    assert_close(nb.precision_recall_f1(true, predicted, "ash"), (1.0, 1.0, 1.0))
    for label in ("oak", "yew", "elm", "fir"):
        assert_close(nb.precision_recall_f1(true, predicted, label), (0.0, 0.0, 0.0))


@pytest.mark.question("precision_recall_f1")
def test_measures_perfect():
    """is not swayed by errors among the other labels"""
    found = nb.precision_recall_f1(["oak", "elm", "ash"], ["oak", "ash", "elm"], "oak")
    assert_close(found, (1.0, 1.0, 1.0))
