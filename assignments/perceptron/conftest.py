import math
from fractions import Fraction

import numpy as np
import pytest

ROUNDING = Fraction(1, 10**9)


def dot(first, second):
    """The exact dot product, which can neither overflow nor underflow."""
    return sum(Fraction(a) * Fraction(b) for a, b in zip(first, second, strict=True) if a and b)


@pytest.fixture
def check_adversary():
    """Check what both adversaries promise; return the answer's dimension, radius and margin."""

    def check(answer, m):
        __tracebackhide__ = True
        assert answer is not None and len(answer) == 3, "expected (points, labels, separator)"
        points, labels, separator = (np.asarray(part, dtype=float) for part in answer)
        assert points.ndim == 2 and len(points) == m, f"expected {m} points, one in each row"
        assert labels.shape == (m,), f"expected {m} labels"
        assert set(labels) <= {1, -1}, "every label must be +1 or -1"
        assert separator.shape == points[0].shape, "the separator must be as long as a point"
        assert np.isfinite(points).all() and np.isfinite(separator).all(), "a number is not finite"

        signed = points * labels[:, None]
        distances = signed @ separator
        assert (distances > 0).all(), "the separator does not have every example on its right side"

        # While every example has been a mistake, the weights are the sum of the signed points.
        sums = signed.cumsum(axis=0)
        assert np.isfinite(sums).all(), "the weights grow too large for a float"
        for row in range(1, m):
            point, weights = signed[row].tolist(), sums[row - 1].tolist()
            # The shorter vector sets the slack, or one huge vector could excuse any score.
            slack = ROUNDING * min(dot(point, point), dot(weights, weights))
            fooled = dot(point, weights) <= slack
            assert fooled, f"the perceptron gets points[{row}] right"

        radius = max(math.hypot(*point) for point in points)
        return len(separator), radius, distances.min() / math.hypot(*separator)

    return check
