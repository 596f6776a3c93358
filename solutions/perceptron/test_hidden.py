import random

import numpy as np
import perceptron
import pytest

from fairmark import assert_close

SIZES = [(1, 2, 3), random.Random(1).sample(range(5, 30), 2), (61, 100)]


def random_points(seed, size, dimension):
    rng = random.Random(seed)
    return np.array([[rng.uniform(-2, 2) for _ in range(dimension)] for _ in range(size)])


def separable(seed, size, dimension):
    """Points, labels, and a separator whose length is not 1."""
    separator, *points = random_points(seed, size + 1, dimension)
    return np.array(points), np.where(points @ separator > 0, 1, -1), separator


def noisy(seed, size, dimension):
    """Pairs (x, y) that are separable but for every fifth label."""
    points, labels, _ = separable(seed, size, dimension)
    labels[::5] *= -1
    return list(zip(points, labels.tolist(), strict=True))


def taught(model, examples):
    for x, y in examples:
        model.update(np.array(x, dtype=float), y)
    return model


@pytest.mark.question("Perceptron")
def test_a_new_perceptron():
    """starts with zero weights and no mistakes, whatever other perceptrons have learned"""
    taught(perceptron.Perceptron(3), [([1, 2, 3], 1)])
    model = perceptron.Perceptron(3)
    assert_close(model.weights, [0, 0, 0])
    assert_close(model.mistakes, 0)


@pytest.mark.question("Perceptron")
def test_random_updates(reference):
    """has the right weights and count after each random example, and leaves the example alone"""
    model, expected = perceptron.Perceptron(4), reference.Perceptron(4)
    examples = noisy(2, 20, 4)
    for x, y in examples:
        erred = expected.update(x, y)
        assert_close(model.update(x, y), erred)
        assert_close(model.weights, expected.weights)
    assert_close(model.mistakes, expected.mistakes)
    assert_close(examples, noisy(2, 20, 4))


@pytest.mark.question("Perceptron")
def test_a_score_of_zero_is_a_mistake():
    """treats a score of 0 as a mistake for either label, but not a score just beside it"""
    model = perceptron.Perceptron(2)
    assert_close(model.update(np.array([0.0, 0.25]), 1), True)
    assert_close(model.update(np.array([0.5, 0.0]), -1), True)
    assert_close(model.update(np.array([0.0, 1e-6]), 1), False)
    assert_close(model.weights, [-0.5, 0.25])


@pytest.mark.question("Perceptron")
def test_predictions():
    """predicts by the sign of the score, gives -1 for a score of 0, and learns nothing by it"""
    model = taught(perceptron.Perceptron(2), [([1, -2], 1)])
    queries = np.array([[3, 1], [1e-6, 0], [2, 1], [-1e-6, 0], [0, 4]])
    assert_close([model.predict(x) for x in queries], [1, 1, -1, -1, -1])
    assert_close(model.weights, [1, -2])
    assert_close(model.mistakes, 1)


@pytest.mark.question("train")
def test_training_a_learner_that_improves():
    """trains a learner that improves with each epoch, until it is right on all the data"""
    points, labels, _ = separable(3, 12, 3)
    # It is wrong about each example this many times.
    errors = {tuple(point): row % 4 for row, point in enumerate(points)}

    def update(x, y):
        errors[tuple(x)] -= 1
        return errors[tuple(x)] >= 0

    assert_close(list(perceptron.train(update, points, labels)), [9, 6, 3, 0])


@pytest.mark.question("train")
def test_order_and_laziness():
    """shows each example once an epoch, in order, and runs an epoch only when asked"""
    points, labels, _ = separable(4, 5, 2)
    for count in (1, 2):
        due = [(*point, label) for point, label in zip(points, labels, strict=True)] * count

        def update(x, y, due=due):
            assert due, "it went on to an epoch that nobody had asked for"
            assert (*x, y) == due.pop(0), "it showed an example out of turn"
            return True

        epochs = perceptron.train(update, points, labels, 7)
        assert_close([next(epochs) for _ in range(count)], [5] * count)


@pytest.mark.question("train")
def test_limit_on_epochs():
    """gives up after `max_epochs` epochs, 100 by default"""
    examples = np.array([[1.5]]), np.array([-1])
    assert_close(list(perceptron.train(lambda x, y: True, *examples, 1)), [1])
    assert_close(list(perceptron.train(lambda x, y: True, *examples, max_epochs=6)), [1] * 6)
    assert_close(list(perceptron.train(lambda x, y: True, *examples)), [1] * 100)


@pytest.mark.question("train")
def test_nothing_to_learn():
    """yields a single 0 if the first epoch has no mistakes"""
    points, labels, _ = separable(5, 3, 2)
    assert_close(list(perceptron.train(lambda x, y: False, points, labels)), [0])


@pytest.mark.question("VotedPerceptron")
def test_a_new_voted_perceptron():
    """starts with no voters and predicts -1, whatever other objects have learned"""
    taught(perceptron.VotedPerceptron(2), [([4, 1], 1)])
    model = perceptron.VotedPerceptron(2)
    assert_close(model.voters(), [])
    assert_close(model.predict(np.array([4.0, 1.0])), -1)


@pytest.mark.question("VotedPerceptron")
def test_random_voters(reference):
    """reports each mistake, keeps the right voters and votes, and leaves the examples alone"""
    model, expected = perceptron.VotedPerceptron(3), reference.VotedPerceptron(3)
    examples = noisy(6, 30, 3)
    for x, y in examples:
        erred = expected.update(x, y)
        assert_close(model.update(x, y), erred)
    assert_close(model.voters(), expected.voters())
    assert_close(examples, noisy(6, 30, 3))


@pytest.mark.question("VotedPerceptron")
def test_random_elections(reference):
    """predicts by weighted vote on random data, and learns nothing by it"""
    examples, queries = noisy(7, 30, 3), random_points(8, 40, 3)
    expected = taught(reference.VotedPerceptron(3), examples)
    model = taught(perceptron.VotedPerceptron(3), examples)
    assert_close([model.predict(x) for x in queries], [expected.predict(x) for x in queries])
    assert_close(model.voters(), expected.voters())


@pytest.mark.question("VotedPerceptron")
def test_votes_not_scores():
    """counts votes, however large a voter's score is"""
    # (1, 0) has two votes and (1, 50) has one.
    model = taught(perceptron.VotedPerceptron(2), [([1, 0], 1), ([1, 0], 1), ([0, -50], -1)])
    assert_close(model.predict(np.array([0.01, -1.0])), 1)
    assert_close(model.predict(np.array([-0.01, 1.0])), -1)


@pytest.mark.question("VotedPerceptron")
def test_votes_not_voters():
    """gives more say to a voter that lasted longer"""
    # (1, 0) has three votes and (1, 1) has one.
    model = taught(perceptron.VotedPerceptron(2), [([1, 0], 1)] * 3 + [([0, 1], 1)])
    assert_close(model.predict(np.array([1.0, -1.5])), 1)


@pytest.mark.question("VotedPerceptron")
def test_ties_and_zero_scores():
    """gives a tied vote to -1, and the votes of a voter whose score is 0 too"""
    # (1, 0) and (1, 1) have one vote each.
    model = taught(perceptron.VotedPerceptron(2), [([1, 0], 1), ([0, 1], 1)])
    queries = np.array([[1.0, -2.0], [-1.0, 2.0], [0.0, 1.0], [1.0, 1.0]])
    assert_close([model.predict(x) for x in queries], [-1, -1, -1, 1])


@pytest.mark.question("radius")
def test_random_radii(reference):
    """works on random points in several dimensions"""
    for size, dimension in [(9, 2), (3, 7), (6, 6)]:
        points = random_points(size, size, dimension)
        expected = reference.radius(points)
        assert_close(perceptron.radius(points), expected)


@pytest.mark.question("radius")
def test_one_point():
    """measures from the origin, even for a single point or an array of integers"""
    assert_close(perceptron.radius(np.array([[-5, 12]])), 13)
    assert_close(perceptron.radius(np.array([[-0.25]])), 0.25)


@pytest.mark.question("margin")
def test_random_margins(reference):
    """works for random separators of any length, and leaves its arguments unchanged"""
    for shape in [(9, 1, 2), (10, 15, 3), (11, 5, 5)]:
        arguments = separable(*shape)
        expected = reference.margin(*arguments)
        assert_close(perceptron.margin(*arguments), expected)
        assert_close(arguments, separable(*shape))


@pytest.mark.question("margin")
def test_margins_that_are_not_positive():
    """is negative if an example is on the wrong side, and 0 if one is on the plane"""
    points, separator = np.array([[1.0, 7.0], [-3.0, 2.0], [0.0, 5.0]]), np.array([2.0, 0.0])
    assert_close(perceptron.margin(points, np.array([-1, 1, 1]), separator), -3)
    assert_close(perceptron.margin(points, np.array([1, -1, 1]), separator), 0)


@pytest.mark.question("mistake_bound")
def test_random_bounds(reference):
    """works on random separable data"""
    for shape in [(12, 2, 2), (13, 25, 3), (14, 8, 6)]:
        arguments = separable(*shape)
        expected = reference.mistake_bound(*arguments)
        assert_close(perceptron.mistake_bound(*arguments), expected)


@pytest.mark.question("mistake_bound")
def test_no_bound_without_a_margin():
    """raises ValueError if the margin is negative or 0"""
    for wrong in (-0.5, 0.0):
        points = np.array([[2.0, 1.0], [wrong, 3.0]])
        with pytest.raises(ValueError):
            perceptron.mistake_bound(points, np.array([1, 1]), np.array([1.0, 0.0]))


@pytest.mark.question("shrinking_margin")
@pytest.mark.parametrize("sizes", SIZES)
def test_shrinking_margin(check_adversary, sizes):
    """forces m mistakes within radius 1, for small and large m"""
    for m in sizes:
        _, radius, _ = check_adversary(perceptron.shrinking_margin(m), m)
        assert radius <= 1 + 1e-9


@pytest.mark.question("growing_radius")
@pytest.mark.parametrize("sizes", SIZES)
def test_growing_radius(check_adversary, sizes):
    """forces m mistakes in the plane with margin 1, for small and large m"""
    for m in sizes:
        dimension, _, margin = check_adversary(perceptron.growing_radius(m), m)
        assert dimension == 2
        assert margin >= 1 - 1e-9
