import math
import random

import maximum_likelihood as ml
import pytest

from fairmark import assert_close


def random_text(seed, size):
    return "".join(random.Random(seed).choices("eEt ", weights=[5, 1, 3, 2], k=size))


@pytest.fixture
def models(reference):
    """Every transition among the four tokens is seen."""
    text = random_text(0, 900)
    return reference.fit_unigram(text), reference.fit_bigram(text)


@pytest.fixture
def sparse():
    """The models of "xxyxz": z has no row, and y never follows y."""
    unigram = {"x": 0.6, "y": 0.2, "z": 0.2}
    return unigram, {"x": {"x": 1 / 3, "y": 1 / 3, "z": 1 / 3}, "y": {"x": 1.0}}


def curve_of(figure):
    """The finite points of the longest line, so that a mark at the peak does no harm."""
    lines = [line.get_xydata().tolist() for line in figure.axes[0].get_lines()]
    return [(x, y) for x, y in max(lines, key=len, default=[]) if math.isfinite(y)]


@pytest.mark.question("fit_unigram")
def test_random_unigrams(reference):
    """counts every character of random texts, spaces and capitals too"""
    for text in (random_text(1, 30), random_text(2, 500), "q"):
        assert_close(ml.fit_unigram(text), reference.fit_unigram(text))


@pytest.mark.question("fit_bigram")
def test_random_bigrams(reference):
    """counts the transitions of random texts"""
    for text in (random_text(3, 12), random_text(4, 500)):
        assert_close(ml.fit_bigram(text), reference.fit_bigram(text))


@pytest.mark.question("fit_bigram")
def test_the_last_token(sparse):
    """gives no row to a token that has no successor"""
    assert_close(ml.fit_bigram("xxyxz"), sparse[1])
    assert_close(ml.fit_bigram("x"), {})


@pytest.mark.question("unigram_log_likelihood")
def test_random_unigram_likelihoods(reference, models):
    """scores short and very long texts"""
    for size in (1, 20, 3000):
        text = random_text(size, size)
        expected = reference.unigram_log_likelihood(text, models[0])
        assert_close(ml.unigram_log_likelihood(text, models[0]), expected)


@pytest.mark.question("unigram_log_likelihood")
def test_unknown_token(sparse):
    """gives -inf to a text with an unknown token, and only then"""
    assert_close(ml.unigram_log_likelihood("xzy", sparse[0]), math.log(0.6 * 0.2 * 0.2))
    assert_close(ml.unigram_log_likelihood("xwy", sparse[0]), -math.inf)


@pytest.mark.question("bigram_log_likelihood")
def test_random_bigram_likelihoods(reference, models):
    """scores short and very long texts"""
    for size in (1, 2, 20, 3000):
        text = random_text(size, size)
        expected = reference.bigram_log_likelihood(text, *models)
        assert_close(ml.bigram_log_likelihood(text, *models), expected)


@pytest.mark.question("bigram_log_likelihood")
def test_what_the_bigram_model_lacks(sparse):
    """gives -inf for a missing token, row or transition, and only then"""
    for text in ("w", "xw", "xzx", "xyy"):
        assert_close(ml.bigram_log_likelihood(text, *sparse), -math.inf)
    assert_close(ml.bigram_log_likelihood("yxz", *sparse), math.log(0.2 / 3))


@pytest.mark.question("mixed_log_likelihood")
def test_random_mixtures(reference, models):
    """scores short and very long texts, with weights from 0 to 1"""
    for size, weight in [(1, 0.4), (15, 0), (16, 1), (17, 0.83), (3000, 0.31)]:
        text = random_text(size, size)
        expected = reference.mixed_log_likelihood(text, weight, *models)
        assert_close(ml.mixed_log_likelihood(text, weight, *models), expected)


@pytest.mark.question("mixed_log_likelihood")
def test_unigram_model_fills_gaps(sparse):
    """still gives the unigram model's share after a missing row or transition"""
    assert_close(ml.mixed_log_likelihood("yyx", 0.75, *sparse), math.log(0.2 * 0.05 * 0.9))
    assert_close(ml.mixed_log_likelihood("zx", 0.75, *sparse), math.log(0.2 * 0.15))


@pytest.mark.question("mixed_log_likelihood")
def test_impossible_mixtures(sparse):
    """gives -inf when some token ends up with probability 0"""
    for text, weight in [("xyy", 1), ("wx", 0.5), ("xw", 0.5)]:
        assert_close(ml.mixed_log_likelihood(text, weight, *sparse), -math.inf)


@pytest.mark.question("plot_mixture_curve")
def test_curve_of_a_random_text(reference, models):
    """draws the right curve for a random text"""
    text = random_text(5, 12)
    weights = [hundredths / 100 for hundredths in range(101)]
    expected = [(w, reference.mixed_log_likelihood(text, w, *models)) for w in weights]
    assert_close(curve_of(ml.plot_mixture_curve(text, *models)), expected)


@pytest.mark.question("plot_mixture_curve")
def test_a_figure_for_each_call(sparse):
    """makes a new figure on each call, and copes with a curve that falls to -inf"""
    figures = [ml.plot_mixture_curve(text, *sparse) for text in ("yy", "zx")]
    weights = [hundredths / 100 for hundredths in range(100)]
    for figure, p in zip(figures, (0.2 * 0.2, 0.2 * 0.6), strict=True):
        assert_close(curve_of(figure), [(w, math.log(p * (1 - w))) for w in weights])


@pytest.mark.question("plot_mixture_curve")
def test_labels(sparse):
    """labels both axes"""
    axes = ml.plot_mixture_curve("xy", *sparse).axes[0]
    assert axes.get_xlabel().strip()
    assert axes.get_ylabel().strip()
