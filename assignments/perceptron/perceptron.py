"""The perceptron"""

from collections.abc import Callable, Iterator

import numpy as np


class Perceptron:
    """A linear classifier that learns from its mistakes. It has no bias term.

    An example is a one-dimensional array x with a label y, which is +1 or -1. Never change x.

    Attributes:
        weights: the current weight vector, an array of floats.
        mistakes: the number of mistakes that `update` has met so far.
    """

    def __init__(self, dimension: int) -> None:
        """Start with `dimension` weights, all 0, and no mistakes."""
        raise NotImplementedError

    def predict(self, x: np.ndarray) -> int:
        """Return +1 if the score, weights · x, is positive, and otherwise -1. Learn nothing."""
        raise NotImplementedError

    def update(self, x: np.ndarray, y: int) -> bool:
        """Learn from one example by the perceptron rule, and return whether it was a mistake.

        It is a mistake if y times the score is 0 or less. So a score of 0 is always a mistake,
        whatever the label.
        """
        raise NotImplementedError


def train(
    update: Callable[[np.ndarray, int], bool],
    points: np.ndarray,
    labels: np.ndarray,
    max_epochs: int = 100,
) -> Iterator[int]:
    """Pass over the examples again and again, and yield the number of mistakes in each pass.

    `points` has one example in each row. In a pass, or epoch, call `update(x, y)` once for each
    example, in order; it returns whether that was a mistake. Stop after yielding the first epoch
    without a mistake, or after `max_epochs` epochs, which is at least 1.

    Run an epoch only when its count is asked for, so that the caller can look at the model
    between epochs.
    """
    raise NotImplementedError


class VotedPerceptron:
    """A perceptron that remembers every weight vector it has had, and lets them all vote.

    Its current weights learn exactly as a `Perceptron`'s do. Never change x.
    """

    def __init__(self, dimension: int) -> None:
        """Start with `dimension` weights, all 0, and no voters."""
        raise NotImplementedError

    def update(self, x: np.ndarray, y: int) -> bool:
        """Learn from one example, and return whether it was a mistake for the current weights.

        After a mistake, the corrected weights become a new voter, with one vote. Otherwise the
        newest voter gains one vote.
        """
        raise NotImplementedError

    def voters(self) -> list[tuple[np.ndarray, int]]:
        """Return the list of (weights, votes), oldest first, with one entry for each mistake."""
        raise NotImplementedError

    def predict(self, x: np.ndarray) -> int:
        """Return the label with the most votes; -1 on a tie or without voters. Learn nothing.

        A voter gives all its votes to +1 if its score for x is positive, and otherwise to -1.
        """
        raise NotImplementedError


def radius(points: np.ndarray) -> float:
    """Return R, the greatest Euclidean distance of a point from the origin.

    `points` has one point in each row, and at least one row. Here and below, an array may hold
    integers or floats.
    """
    raise NotImplementedError


def margin(points: np.ndarray, labels: np.ndarray, separator: np.ndarray) -> float:
    """Return γ, the least signed distance of an example from the plane separator · x = 0.

    The distance is positive if the example's score has the sign of its label, and negative if it
    has the other sign. `separator` is not the zero vector, but need not have length 1. Leave the
    arguments unchanged.
    """
    raise NotImplementedError


def mistake_bound(points: np.ndarray, labels: np.ndarray, separator: np.ndarray) -> float:
    """Return the bound that this separator puts on the perceptron's mistakes, unrounded.

    The arguments are those of `margin`. Raise ValueError unless the margin is positive.
    """
    raise NotImplementedError


def shrinking_margin(m: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return (points, labels, separator): m examples of radius at most 1 that force m mistakes.

    m is from 1 to 100. Any answer is right if:

    - `points` has m rows of finite numbers, in any number of dimensions that you like;
    - there are m labels, each +1 or -1, and they may all be the same;
    - a new `Perceptron` that is shown the examples once, in order, errs on every one;
    - the radius is at most 1, and the margin of `separator` is positive.

    The tests forgive rounding error in the radius. They count a score as 0 if it is at most a
    billionth of the squared length of the point, and of that of the weights too.
    """
    raise NotImplementedError


def growing_radius(m: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return (points, labels, separator): m examples of margin at least 1 that force m mistakes.

    m is from 1 to 100. Any answer is right if:

    - `points` has m rows of two finite numbers each: this time, you must stay in the plane;
    - there are m labels, each +1 or -1, and they may all be the same;
    - a new `Perceptron` that is shown the examples once, in order, errs on every one;
    - the margin of `separator` is at least 1.

    The tests forgive rounding error in the margin, and in a score as `shrinking_margin` says.
    """
    raise NotImplementedError
