"""Probability"""

import heapq
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

Event = Collection[Any] | Callable[[Any], bool]
Table = dict[tuple[Any, ...], float]


def happens(event: Event, outcome: Any) -> bool:
    """Say whether the outcome belongs to the event: a set, or a function of one outcome."""
    return bool(event(outcome)) if callable(event) else outcome in event


def huffman_code(probabilities: Sequence[float]) -> list[str]:
    """Return a best prefix code: one string of bits for each of the probabilities."""
    codewords = [""] * len(probabilities)
    groups = [(p, [symbol]) for symbol, p in enumerate(probabilities)]
    heapq.heapify(groups)
    while len(groups) > 1:
        (p, zeros), (q, ones) = heapq.heappop(groups), heapq.heappop(groups)
        for bit, symbols in (("0", zeros), ("1", ones)):
            for symbol in symbols:
                codewords[symbol] = bit + codewords[symbol]
        heapq.heappush(groups, (p + q, zeros + ones))
    return codewords


def event_probability(event: Event, outcomes: Sequence[Any], given: Event | None = None) -> float:
    """Return P(event), or P(event | given) unless `given` is None.

    Each entry of `outcomes` is equally likely, so an outcome listed twice counts twice.
    `event` and `given` are each a set or a function; `happens` reads both kinds. A set may
    hold things that are not among the outcomes.

    Raise ValueError if there are no outcomes, or if `given` happens in none of them.
    """
    raise NotImplementedError


def union_probability(events: Sequence[Event], outcomes: Sequence[Any]) -> float:
    """Return the probability that at least one of the events happens; 0 if there are no events.

    Events and outcomes are as in `event_probability`. There is at least one outcome.
    """
    raise NotImplementedError


def bayes_evidence(prior: float, true_positive_rate: float, false_positive_rate: float) -> float:
    """Return P(positive), the probability that a test for some condition comes out positive.

    `prior` is P(condition), `true_positive_rate` is P(positive | condition), and
    `false_positive_rate` is P(positive | no condition).
    """
    raise NotImplementedError


def bayes_posterior(prior: float, true_positive_rate: float, false_positive_rate: float) -> float:
    """Return P(condition | positive), unrounded. The arguments are those of `bayes_evidence`.

    Raise ValueError if a positive result has probability 0.
    """
    raise NotImplementedError


def estimate_joint(observations: Sequence[tuple[Any, ...]]) -> Table:
    """Return the table that gives each observed row its share of the observations.

    Here and below, a table maps each row, a tuple with one value per variable, to its
    probability. Rows of probability 0 are always left out. A variable is named by its position
    in the row, from 0.

    There is at least one observation.
    """
    raise NotImplementedError


def marginal(joint: Table, variables: Sequence[int]) -> Table:
    """Return the table of just these variables, in the order in which they are listed.

    Its rows are tuples even if they hold one value: `marginal(joint, [1])` has rows such as
    `("child",)`. Leave `joint` unchanged.
    """
    raise NotImplementedError


def conditional(joint: Table, given: Mapping[int, Any]) -> Table:
    """Return the table of all the variables, once those in `given` are known.

    `given` maps positions to values: `{1: "child"}` says that variable 1 is "child". The rows
    that agree with all of it stay, at their full length, and the others are left out. Leave
    `joint` unchanged.

    Raise ValueError if no row agrees.
    """
    raise NotImplementedError


def chain_rule(joint: Table, next_given: Mapping[tuple[Any, ...], Mapping[Any, float]]) -> Table:
    """Return the table with one more variable, whose value goes at the end of each row.

    `next_given[row][value]` is P(new variable = value | row). It covers every row of `joint`,
    perhaps others too, and holds no zeros.
    """
    raise NotImplementedError


def independent(
    joint: Table, first: int, second: int, given: int | None = None, tolerance: float = 1e-9
) -> bool:
    """Say whether the variables at positions `first` and `second` are independent.

    They are if P(a, b) and P(a) P(b) differ by at most `tolerance` for every value a of the first
    and b of the second, including pairs that are in no row.

    Unless it is None, `given` is the position of a third variable. Then P(a, b | c) and
    P(a | c) P(b | c) must be that close, for every value c of it.
    """
    raise NotImplementedError


def expectation(distribution: Mapping[Hashable, float], function: Callable[[Any], float]) -> float:
    """Return E[function(X)], where `distribution` maps each value of X to its probability.

    The values of X need not be numbers.
    """
    raise NotImplementedError


def variance(distribution: Mapping[Hashable, float]) -> float:
    """Return Var(X), where `distribution` maps each value of X, a number, to its probability."""
    raise NotImplementedError


class RunningMoments:
    """The mean and variance of a sample whose values arrive one at a time.

    Either may be asked for at any moment, and more values may follow. Each object has a sample
    of its own. The variance must be right to five digits even for values that are large and
    close together, such as 1,000,000,001 and 1,000,000,002.
    """

    def __init__(self) -> None:
        """Start with no values."""
        raise NotImplementedError

    def add(self, value: float) -> None:
        """Add one value to the sample."""
        raise NotImplementedError

    def mean(self) -> float:
        """Return the sample mean. Raise ValueError if there are no values."""
        raise NotImplementedError

    def variance(self) -> float:
        """Return the sample variance, with divisor n − 1. Raise ValueError if n is less than 2."""
        raise NotImplementedError


def histogram_density(samples: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Return the height of each bin of the histogram whose total area is 1.

    Bin i runs from `edges[i]` to `edges[i + 1]`; the edges increase, but need not be evenly
    spaced. A bin holds its left edge but not its right, except the last, which holds both.
    There is at least one sample, and none lies outside the bins. Here and below, an array may
    hold integers or floats.
    """
    raise NotImplementedError


def gaussian_density(x: ArrayLike, mean: float, variance: float) -> Any:
    """Return the Gaussian density at x. `variance` is σ², not σ, and is positive.

    For a number x, return a number. For a one-dimensional array, return one density per element.
    """
    raise NotImplementedError


def fit_gaussian(samples: np.ndarray) -> tuple[float, float]:
    """Return (mean, variance) of the Gaussian under which the samples are likeliest.

    That variance has divisor n. There are at least two different samples.
    """
    raise NotImplementedError


def kernel_density(points: np.ndarray, samples: np.ndarray, bandwidth: float) -> np.ndarray:
    """Return the Gaussian kernel estimate of the density at each of the points.

    `bandwidth` is each kernel's standard deviation, and is positive. Both arrays are
    one-dimensional and may hold integers. There is at least one sample.
    """
    raise NotImplementedError


def interval_probability(
    density: Callable[[Any], Any], low: float, high: float, steps: int = 100
) -> float:
    """Return P(low ≤ X ≤ high) by the midpoint rule, with `steps` strips of equal width.

    `density` takes a number or an array, like `gaussian_density`; call it either way.
    `low` is at most `high`, and `steps` is at least 1.
    """
    raise NotImplementedError


def entropy(probabilities: Sequence[float]) -> float:
    """Return the entropy, in bits, of a list of probabilities that sum to 1.

    A probability of 0 adds nothing.
    """
    raise NotImplementedError


def expected_code_length(probabilities: Sequence[float], codewords: Sequence[str]) -> float:
    """Return the mean number of bits sent per symbol.

    Symbol i has probability `probabilities[i]` and is sent as `codewords[i]`, such as "110".
    """
    raise NotImplementedError
