from math import e, exp, log

import logistic_regression as lr
import numpy as np
import pytest

from fairmark import assert_close


def score_lists(seed):
    """Scores of several lengths, as lists and as a vector."""
    rng = np.random.default_rng(seed)
    return [rng.normal(0, 3, 2).tolist(), rng.normal(0, 3, 9).tolist(), rng.normal(0, 3, 4)]


@pytest.mark.question("label_scores")
def test_scores_random(reference):
    """gives a row for each example and a column for each label"""
    rng = np.random.default_rng(1)
    for n, d, k in ((3, 3, 3), (5, 2, 4), (1, 6, 2)):
        weights, features = rng.normal(size=(k, d)), rng.normal(size=(n, d))
        expected = reference.label_scores(weights, features)
        assert_close(lr.label_scores(weights, features), expected)


@pytest.mark.question("partition_function")
def test_z_random(reference):
    """handles lists and vectors of scores"""
    for scores in score_lists(2):
        expected = reference.partition_function(scores)
        assert_close(lr.partition_function(scores), expected)


@pytest.mark.question("partition_function")
def test_z_extremes():
    """handles a very large and a very small Z"""
    assert_close(lr.partition_function([650.0, 650.0]), 2 * exp(650))
    assert_close(lr.partition_function([-300.0]), exp(-300))


@pytest.mark.question("softmax", weight=2)
def test_softmax_random(reference):
    """handles lists and vectors of scores, and leaves them unchanged"""
    for scores in score_lists(3):
        expected, before = reference.softmax(scores), list(scores)
        assert_close(lr.softmax(scores), expected)
        assert list(scores) == before


@pytest.mark.question("softmax")
def test_softmax_extremes():
    """is accurate when the scores are very high, very low or far apart"""
    for top in (5.0, 998.0, -997.0):
        assert_close(lr.softmax([top - 1, top]), [1 / (1 + e), e / (1 + e)])
    assert_close(lr.softmax([-1000.0, 1000.0, 960.0]), [0.0, 1.0, exp(-40)])


@pytest.mark.question("softmax")
def test_softmax_single():
    """handles a single label"""
    assert_close(lr.softmax([-2.5]), [1.0])


@pytest.mark.question("log_loss", weight=2)
def test_loss_random(reference):
    """finds the loss of the first and of the last label"""
    for scores in score_lists(4):
        for index in (0, len(scores) - 1):
            expected = reference.log_loss(scores, index)
            assert_close(lr.log_loss(scores, index), expected)


@pytest.mark.question("log_loss")
def test_loss_extremes():
    """is accurate when the scores are very high, very low or far apart"""
    assert_close(lr.log_loss([-999.0, -999.0, -999.0], 1), log(3))
    assert_close(lr.log_loss([990.0, -1000.0, 990.0], 1), 1990 + log(2))
    assert_close(lr.log_loss([-1000.0, 1000.0], 1), 0.0)


@pytest.mark.question("sigmoid")
def test_sigmoid_random(reference):
    """is accurate for positive and negative numbers"""
    for z in [*np.random.default_rng(5).uniform(-8, 8, 6).tolist(), -12.0]:
        assert_close(lr.sigmoid(z), reference.sigmoid(z))


@pytest.mark.question("sigmoid")
def test_sigmoid_extremes():
    """does not overflow far from 0"""
    assert_close([lr.sigmoid(1000.0), lr.sigmoid(-1000.0)], [1.0, 0.0])


@pytest.mark.question("log_odds")
def test_log_odds_inverts(reference):
    """undoes the sigmoid"""
    for z in [*np.random.default_rng(6).uniform(-8, 8, 6).tolist(), -40.0]:
        assert_close(lr.log_odds(reference.sigmoid(z)), z)


def assert_best_everywhere(found, weights, names, largest):
    counts = range(largest + 1)
    assert [point[:2] for point in found] == [(a, b) for a in counts for b in counts]
    for bank, current, name in found:
        scores = weights @ [bank, current, 1]
        assert name in names
        assert scores[names.index(name)] > scores.max() - 1e-9


@pytest.mark.question("plot_decision_regions", weight=2)
def test_regions_default(regions):
    """gives each point of the default grid to one best label, counting the bias"""
    weights = np.array([[-3, 3, 2], [5, 0.5, -9], [0, 0, -50], [3, 2, -4]])
    names = ["volts", "money", "never", "water"]
    found = regions(lr.plot_decision_regions(weights.copy(), list(names)))
    assert_best_everywhere(found, weights, names, 10)


@pytest.mark.question("plot_decision_regions")
def test_regions_on_a_new_figure(regions):
    """starts a new figure each time"""
    weights = np.random.default_rng(7).normal(size=(2, 3))
    lr.plot_decision_regions(-weights, ["old", "older"], 1)
    axes = lr.plot_decision_regions(weights.copy(), ["up", "down"], 3)
    assert_best_everywhere(regions(axes), weights, ["up", "down"], 3)
