import logistic_regression as lr
import numpy as np
import pytest

from fairmark import assert_close


def binary_problem(seed, n=9, d=4):
    rng = np.random.default_rng(seed)
    return rng.normal(size=d), rng.normal(size=(n, d)), rng.choice([-1, 1], n)


def multinomial_problem(seed, n=8, d=4, k=3):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(k, d)), rng.normal(size=(n, d)), rng.integers(k, size=n)


@pytest.fixture(scope="module")
def passages(reference):
    """Whole-number counts of a few words in twenty real passages, and the passages' parties."""
    rows = lr.read_passages()
    rows = rows[:: max(1, len(rows) // 20)]
    words = ["we", "i", "must", "will", "world", "not"]
    features = np.array([reference.term_frequencies(row["text"], words) for row in rows])
    return features, np.array([int(row["party"] == rows[0]["party"]) for row in rows])


@pytest.mark.question("numerical_gradient")
def test_numerical_gradient_of_a_matrix():
    """handles a matrix, and leaves the point unchanged"""
    point = np.random.default_rng(1).normal(size=(2, 3))
    before = point.copy()
    found = lr.numerical_gradient(lambda w: float(np.sin(w).sum() + w[0, 1] * w[1, 2]), point)
    expected = np.cos(before) + np.array([[0, before[1, 2], 0], [0, 0, before[0, 1]]])
    assert_close(found, expected, abs=1e-8)
    assert_close(point, before)


@pytest.mark.question("numerical_gradient")
def test_numerical_gradient_step():
    """looks one step to each side, whether the step is given or the default"""
    # The central difference of w³ is exactly 3w² + step².
    found = lr.numerical_gradient(lambda w: float(w[0] ** 3 + w[1] ** 3), np.array([2.0, -1]), 0.5)
    assert_close(found, [12.25, 3.25])
    assert_close(lr.numerical_gradient(lambda w: float(w[0] ** 3), np.zeros(1)), [1e-10], rel=1e-6)


@pytest.mark.question("binary_loss", weight=2)
def test_binary_loss_random(reference):
    """sums the loss over one example or many"""
    for n in (1, 4, 12):
        problem = binary_problem(2, n)
        expected = reference.binary_loss(*problem)
        assert_close(lr.binary_loss(*problem), expected)


@pytest.mark.question("binary_loss")
def test_binary_loss_extremes():
    """is accurate when the model is very sure, rightly or wrongly"""
    features = np.array([[10.0], [9.0], [-8.0], [-10.0]])
    for labels, expected in [([1, 1, -1, -1], 0.0), ([1, -1, 1, -1], 1700.0)]:
        assert_close(lr.binary_loss(np.array([100.0]), features, np.array(labels)), expected)


@pytest.mark.question("binary_gradient")
def test_binary_gradient_random(reference):
    """sums the gradient over one example or many"""
    for n in (1, 4, 12):
        problem = binary_problem(3, n)
        expected = reference.binary_gradient(*problem)
        assert_close(lr.binary_gradient(*problem), expected)


@pytest.mark.question("binary_gradient")
def test_binary_gradient_by_differences(reference):
    """agrees with finite differences of the loss"""
    weights, *data = binary_problem(4)
    expected = reference.numerical_gradient(lambda w: reference.binary_loss(w, *data), weights)
    assert_close(lr.binary_gradient(weights, *data), expected, abs=1e-7)


@pytest.mark.question("binary_gradient")
def test_binary_gradient_extremes():
    """is accurate when the model is very sure, rightly or wrongly"""
    features = np.array([[10.0], [9.0], [-8.0], [-10.0]])
    assert_close(lr.binary_gradient(np.array([100.0]), features, np.array([1, -1, 1, -1])), [17.0])


@pytest.mark.question("train_binary")
def test_train_binary_random(reference):
    """takes exactly the given number of steps, even none"""
    _, *data = binary_problem(5)
    for rate, steps in ((0.3, 0), (0.3, 2), (0.05, 12)):
        expected = reference.train_binary(*data, rate, steps)
        assert_close(lr.train_binary(*data, rate, steps), expected)


@pytest.mark.question("train_binary")
def test_train_binary_passages(reference, passages):
    """learns from the word counts of real passages, which are integers"""
    features, labels = passages[0], 2 * passages[1] - 1
    expected = reference.train_binary(features, labels, 0.002, 5)
    assert_close(lr.train_binary(features, labels, 0.002, 5), expected, abs=1e-12)


@pytest.mark.question("multinomial_loss")
def test_multinomial_loss_random(reference):
    """sums the loss over the examples, with no penalty by default"""
    for n, k in ((1, 2), (4, 4), (9, 3)):
        problem = multinomial_problem(6, n=n, k=k)
        expected = reference.multinomial_loss(*problem)
        assert_close(lr.multinomial_loss(*problem), expected)


@pytest.mark.question("multinomial_loss")
def test_multinomial_loss_penalty(reference):
    """penalises the size of every weight, once"""
    problem = multinomial_problem(7)
    expected = reference.multinomial_loss(*problem, 1.7)
    assert_close(lr.multinomial_loss(*problem, 1.7), expected)


@pytest.mark.question("multinomial_loss")
def test_multinomial_loss_extremes():
    """is accurate when the examples' scores are very high and very low"""
    weights, features = np.array([[100.0], [90.0], [10.0]]), np.array([[10.0], [-10.0]])
    assert_close(lr.multinomial_loss(weights, features, np.array([2, 1])), 1700.0)


@pytest.mark.question("multinomial_gradient")
def test_multinomial_gradient_random(reference):
    """sums the gradient over the examples, with no penalty by default"""
    for n, k in ((1, 2), (4, 4), (9, 3)):
        problem = multinomial_problem(8, n=n, k=k)
        expected = reference.multinomial_gradient(*problem)
        assert_close(lr.multinomial_gradient(*problem), expected)


@pytest.mark.question("multinomial_gradient")
def test_multinomial_gradient_by_differences(reference):
    """agrees with finite differences of the penalised loss, even at a weight of 0"""
    weights, *data = multinomial_problem(9)
    weights[1, 2] = 0.0
    expected = reference.numerical_gradient(
        lambda w: reference.multinomial_loss(w, *data, 0.8), weights
    )
    assert_close(lr.multinomial_gradient(weights, *data, 0.8), expected, abs=1e-7)


@pytest.mark.question("multinomial_gradient")
def test_multinomial_gradient_extremes():
    """is accurate when the examples' scores are very high and very low"""
    weights, features = np.array([[100.0], [90.0], [10.0]]), np.array([[10.0], [-9.0]])
    found = lr.multinomial_gradient(weights, features, np.array([2, 1]))
    assert_close(found, [[10.0], [9.0], [-19.0]])


@pytest.mark.question("train_multinomial")
def test_train_multinomial_random(reference):
    """takes exactly the given number of steps, with no penalty by default"""
    _, *data = multinomial_problem(10)
    for rate, steps in ((0.3, 0), (0.3, 2), (0.05, 9)):
        expected = reference.train_multinomial(*data, 3, rate, steps)
        assert_close(lr.train_multinomial(*data, 3, rate, steps), expected)


@pytest.mark.question("train_multinomial")
def test_train_multinomial_penalty(reference):
    """shrinks the weights after each step, so that some are exactly 0"""
    _, *data = multinomial_problem(11)
    expected = reference.train_multinomial(*data, 3, 0.2, 8, 0.7)
    assert_close(lr.train_multinomial(*data, 3, 0.2, 8, 0.7), expected)


@pytest.mark.question("train_multinomial")
def test_train_multinomial_passages(reference, passages):
    """learns from the integer counts of real passages, even when a label has no example"""
    expected = reference.train_multinomial(*passages, 3, 0.002, 4, 2.0)
    assert_close(lr.train_multinomial(*passages, 3, 0.002, 4, 2.0), expected, abs=1e-12)
