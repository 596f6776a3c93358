import itertools
import math
import random

import maximum_likelihood as ml
import pytest

from fairmark import assert_close

CHAIN = {"a": [], "b": ["a"], "c": ["b"], "d": ["c"]}
REVERSE = {"d": [], "c": ["d"], "b": ["c"], "a": ["b"]}
# Parents are listed neither alphabetically nor before their children.
DIAMOND = {"d": ["c", "b"], "b": ["a"], "c": ["a"], "a": []}


def random_flips(seed):
    return "".join(random.Random(seed).choices("HHT", k=seed))


def random_records(seed, size):
    rng = random.Random(seed)
    values = {"a": "pq", "b": (0, 1, 2), "c": ("on", "off"), "d": (7, 8), "note": range(99)}
    return [{name: rng.choice(values[name]) for name in values} for _ in range(size)]


def taken(estimates, count=30):
    return list(itertools.islice(estimates, count))


@pytest.mark.question("coin_likelihood")
def test_random_flips(reference):
    """works on short and long random sequences"""
    for size in (1, 9, 200):
        flips, p = random_flips(size), random.Random(size).random()
        assert_close(ml.coin_likelihood(flips, p), reference.coin_likelihood(flips, p))


@pytest.mark.question("coin_likelihood")
def test_certain_coins():
    """handles probabilities of 0 and 1, and no flips at all"""
    for flips, p, expected in [("HHH", 1, 1), ("TT", 0, 1), ("HT", 1, 0), ("", 0.3, 1)]:
        assert_close(ml.coin_likelihood(flips, p), expected)


@pytest.mark.question("coin_mle")
def test_random_coin_estimates(reference):
    """works on random flips, and when all flips are the same"""
    for flips in (random_flips(13), random_flips(150), "H", "TTTT"):
        assert_close(ml.coin_mle(flips), reference.coin_mle(flips))


@pytest.mark.question("conditional_mle")
def test_random_pairs(reference):
    """works on random pairs"""
    rng = random.Random(1)
    for size in (8, 200):
        pairs = [(rng.choice("uvwx"), rng.randrange(4)) for _ in range(size)]
        assert_close(ml.conditional_mle(pairs), reference.conditional_mle(pairs))


@pytest.mark.question("conditional_mle")
def test_only_observed_pairs():
    """lists only the pairs that were observed, even if x is a tuple or there are no pairs"""
    assert_close(ml.conditional_mle([((0, 1), "s"), ((), "t")]), {(0, 1): {"s": 1}, (): {"t": 1}})
    assert_close(ml.conditional_mle([]), {})


@pytest.mark.question("uniform_likelihood")
def test_random_intervals():
    """works for wide and narrow intervals"""
    rng = random.Random(2)
    for size, width in [(1, 3.5), (6, 0.25), (40, 12.0)]:
        low = rng.uniform(-9, 9)
        samples = [low + width * rng.random() for _ in range(size)]
        assert_close(ml.uniform_likelihood(samples, low, low + width), width**-size)


@pytest.mark.question("uniform_likelihood")
def test_ends_of_the_interval():
    """counts both ends as inside, and anything beyond either as outside"""
    assert_close(ml.uniform_likelihood([-1, 3], -1, 3), 1 / 16)
    assert_close(ml.uniform_likelihood([0, -1.01, 2], -1, 3), 0)
    assert_close(ml.uniform_likelihood([0, 3.01, 2], -1, 3), 0)


@pytest.mark.question("uniform_mle")
def test_random_uniform_samples():
    """works on samples that are positive, negative or both"""
    rng = random.Random(3)
    for centre in (-50, 0, 50):
        samples = [centre + rng.uniform(-4, 4) for _ in range(15)]
        expected = min(samples), max(samples)
        assert_close(ml.uniform_mle(samples), expected)


@pytest.mark.question("newton_raphson")
def test_random_starts(reference):
    """follows Newton's steps from either side of the answer"""
    rng = random.Random(4)
    derivatives = [lambda x: 5 - math.exp(x), lambda x: -math.exp(x)]
    for start in (rng.uniform(0.5, 1), rng.uniform(2, 4)):
        expected = taken(reference.newton_raphson(*derivatives, start, 1e-4))
        assert_close(taken(ml.newton_raphson(*derivatives, start, 1e-4)), expected)


@pytest.mark.question("newton_raphson")
def test_when_to_stop():
    """stops on the first step that is strictly shorter than the tolerance, in either direction"""
    for sign in (1, -1):
        estimates = ml.newton_raphson(lambda x: x * x, lambda x: 2 * x, sign * 8.0, 1.0)
        assert_close(taken(estimates), [sign * 4, sign * 2, sign * 1, sign * 0.5])


@pytest.mark.question("newton_raphson")
def test_starting_at_the_answer():
    """yields one estimate even if there is nothing to improve"""
    assert_close(taken(ml.newton_raphson(lambda x: 6 - 2 * x, lambda x: -2, 3.0, 0.1)), [3])


@pytest.mark.question("newton_raphson")
def test_estimates_on_demand():
    """works out an estimate only when it is asked for"""

    def slope(x):
        if x < 10:
            raise RuntimeError("nobody asked for this estimate")
        return x * x

    assert_close(taken(ml.newton_raphson(slope, lambda x: 2 * x, 96.0, 0), 3), [48, 24, 12])


@pytest.mark.question("binomial_mle_steps")
@pytest.mark.parametrize("offset", [-0.06, 0.06])
def test_random_binomials(reference, offset):
    """gives every estimate, whether the start is too low or too high"""
    rng = random.Random(5)
    for tolerance in (0.1, 1e-3, 1e-6):
        n = rng.randrange(20, 60)
        x = rng.randrange(n // 5, 4 * n // 5)
        arguments = n, x, x / n + offset, tolerance
        assert_close(ml.binomial_mle_steps(*arguments), reference.binomial_mle_steps(*arguments))


@pytest.mark.question("fit_network")
def test_random_chains(reference):
    """fits chains in both directions, and ignores other variables"""
    records = random_records(6, 40)
    for graph in (CHAIN, REVERSE):
        assert_close(ml.fit_network(graph, records), reference.fit_network(graph, records))


@pytest.mark.question("fit_network")
def test_two_parents(reference):
    """keeps a variable's parents in the graph's order"""
    records = random_records(7, 60)
    assert_close(ml.fit_network(DIAMOND, records), reference.fit_network(DIAMOND, records))


@pytest.mark.question("fit_network")
def test_few_records(reference):
    """lists only what was observed"""
    for size in (1, 4):
        records = random_records(8, size)
        assert_close(ml.fit_network(CHAIN, records), reference.fit_network(CHAIN, records))


@pytest.mark.question("network_probability")
def test_random_networks(reference):
    """works for random tables, with one parent or several"""
    records = random_records(9, 80)
    for graph in (CHAIN, DIAMOND):
        tables = reference.fit_network(graph, records)
        for record in records[:3]:
            expected = reference.network_probability(graph, tables, record)
            assert_close(ml.network_probability(graph, tables, record), expected)


@pytest.mark.question("network_probability")
def test_missing_entries():
    """gives 0 if a table lacks the value, or lacks the parent values"""
    graph = {"p": [], "q": ["p"]}
    tables = {"p": {(): {0: 0.4, 1: 0.6}}, "q": {(0,): {"s": 1.0}}}
    for p, q, expected in [(0, "s", 0.4), (0, "t", 0), (1, "s", 0), (2, "s", 0)]:
        assert_close(ml.network_probability(graph, tables, {"p": p, "q": q}), expected)


@pytest.mark.question("largest_disagreement")
def test_random_disagreements(reference):
    """compares different graphs on random records, whichever graph comes first"""
    records = random_records(10, 30)
    expected = reference.largest_disagreement(CHAIN, DIAMOND, records)
    assert_close(ml.largest_disagreement(CHAIN, DIAMOND, records), expected)
    assert_close(ml.largest_disagreement(DIAMOND, CHAIN, records), expected)


@pytest.mark.question("largest_disagreement")
def test_longer_chain():
    """finds no difference between a longer chain and its reverse"""
    assert_close(ml.largest_disagreement(CHAIN, REVERSE, random_records(11, 25)), 0)


@pytest.mark.question("largest_disagreement")
def test_unobserved_combinations():
    """also tries the combinations that are in no record"""
    records = [{"p": p, "q": q} for p in range(4) for q in range(4) if p or q]
    assert_close(ml.largest_disagreement({"p": [], "q": ["p"]}, {"p": [], "q": []}, records), 0.04)
