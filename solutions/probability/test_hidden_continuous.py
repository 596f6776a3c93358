import random
import statistics

import numpy as np
import probability
import pytest

from fairmark import assert_close


def random_samples(seed, size):
    rng = random.Random(seed)
    return np.array([rng.uniform(-3, 5) for _ in range(size)])


def moments_of(values):
    moments = probability.RunningMoments()
    for value in values:
        moments.add(value)
    return moments


@pytest.mark.question("RunningMoments")
def test_moments_after_every_value():
    """is right after each value of a random sample"""
    first, *rest = random_samples(31, 8).tolist()
    seen, moments = [first], moments_of([first])
    assert_close(moments.mean(), first)
    for value in rest:
        moments.add(value)
        seen.append(value)
        assert_close(moments.mean(), statistics.mean(seen))
        assert_close(moments.variance(), statistics.variance(seen))


@pytest.mark.question("RunningMoments")
def test_too_few_values():
    """raises ValueError when there are too few values"""
    moments = probability.RunningMoments()
    with pytest.raises(ValueError):
        moments.mean()
    with pytest.raises(ValueError):
        moments.variance()
    moments.add(6.5)
    with pytest.raises(ValueError):
        moments.variance()


@pytest.mark.question("RunningMoments")
def test_separate_samples():
    """keeps the samples of two objects apart, and counts repeated values"""
    first, second = moments_of([0, 0, 3]), moments_of([50, 70])
    assert_close([first.mean(), second.mean()], [1, 60])


@pytest.mark.question("RunningMoments")
def test_large_close_values():
    """stays accurate for large values that are close together"""
    values = (3e9 + random_samples(32, 12)).tolist()
    assert_close(moments_of(values).variance(), statistics.variance(values), rel=1e-4)


@pytest.mark.question("histogram_density")
def test_random_histograms(reference):
    """works on random samples, with bins of unequal widths"""
    for seed, edges in enumerate([[-3, 5], [-4, -1, 0, 0.5, 6], [-9, -3, 1, 1.25, 2, 5, 7]]):
        arguments = random_samples(seed, 41), np.array(edges, dtype=float)
        expected = reference.histogram_density(*arguments)
        assert_close(probability.histogram_density(*arguments), expected)


@pytest.mark.question("histogram_density")
def test_samples_on_edges():
    """puts a sample that lies on an edge into the right bin, in arrays of integers"""
    heights = probability.histogram_density(np.array([0, 2, 2, 4, 6]), np.array([0, 2, 4, 6]))
    assert_close(heights, [0.1, 0.2, 0.2])


@pytest.mark.question("gaussian_density")
def test_random_gaussians(reference):
    """works on arrays, for wide and narrow Gaussians and far into their tails"""
    for seed, (mean, variance) in enumerate([(0, 1), (-1.5, 7.3), (2.25, 0.09)]):
        x = random_samples(seed, 9)
        expected = reference.gaussian_density(x, mean, variance)
        assert_close(probability.gaussian_density(x, mean, variance), expected)


@pytest.mark.question("gaussian_density")
def test_gaussian_of_one_number():
    """returns a number for a number, even when the density is above 1"""
    expected = statistics.NormalDist(0.5, 0.05).pdf(0.52)
    assert_close(probability.gaussian_density(0.52, 0.5, 0.0025), expected)


@pytest.mark.question("fit_gaussian")
def test_random_fits():
    """fits random samples of several sizes"""
    for size in (2, 7, 40):
        samples = random_samples(size, size)
        expected = statistics.mean(samples.tolist()), statistics.pvariance(samples.tolist())
        assert_close(probability.fit_gaussian(samples), expected)


@pytest.mark.question("kernel_density")
def test_random_kernels(reference):
    """works on random samples, for small and large bandwidths"""
    for seed, (size, bandwidth) in enumerate([(11, 0.3), (6, 1.0), (4, 2.5)]):
        arguments = random_samples(seed + 40, 6), random_samples(seed, size), bandwidth
        expected = reference.kernel_density(*arguments)
        assert_close(probability.kernel_density(*arguments), expected)


@pytest.mark.question("kernel_density")
def test_one_kernel():
    """is a single Gaussian when there is one sample, also for an array of integer points"""
    expected = [statistics.NormalDist(1.5, 3).pdf(x) for x in (-2, 1, 8)]
    assert_close(probability.kernel_density(np.array([-2, 1, 8]), np.array([1.5]), 3), expected)


@pytest.mark.question("interval_probability")
def test_random_intervals(reference):
    """follows the midpoint rule on random intervals"""

    def logistic(x):
        return np.exp(-x) / (1 + np.exp(-x)) ** 2

    for steps in (1, 3, 16):
        low, high = sorted(random_samples(steps, 2).tolist())
        expected = reference.interval_probability(logistic, low, high, steps)
        assert_close(probability.interval_probability(logistic, low, high, steps), expected)


@pytest.mark.question("interval_probability")
def test_default_steps():
    """uses 100 strips by default, and finds that a density's whole area is nearly 1"""
    # For this density the midpoint rule falls short of 1 by exactly 1 / (4 steps²).
    area = probability.interval_probability(lambda x: 24 * x**2, 0, 0.5)
    assert_close(area, 1 - 1 / 40_000)


@pytest.mark.question("interval_probability")
def test_a_single_point():
    """gives a single point no probability"""
    assert_close(probability.interval_probability(lambda x: 2 * x, 0.7, 0.7, 4), 0)
