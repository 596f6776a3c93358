import itertools
import random

import probability
import pytest

from fairmark import assert_close


def random_distribution(rng, values):
    weights = {value: rng.uniform(0.1, 1) for value in values}
    return {value: weight / sum(weights.values()) for value, weight in weights.items()}


def random_table(seed):
    """Three variables, with a quarter of the rows left out."""
    rng = random.Random(seed)
    rows = list(itertools.product("xyz", (0, 1), ("low", "mid", "high", "top")))
    return random_distribution(rng, rng.sample(rows, 18))


def common_cause(seed):
    """Rows (cause, a, b), in which a and b each lean towards the cause and ignore each other."""
    rng = random.Random(seed)
    cause = random_distribution(rng, (0, 1))
    a, b = ({c: {c: (p := rng.uniform(0.7, 0.9)), 1 - c: 1 - p} for c in cause} for _ in "ab")
    rows = itertools.product((0, 1), repeat=3)
    return {(c, i, j): cause[c] * a[c][i] * b[c][j] for c, i, j in rows}


def two_coins(gap):
    """Fair coins for which every P(a, b) is `gap` away from P(a) P(b)."""
    return {(a, b): 0.25 + (gap if a == b else -gap) for a in "HT" for b in "HT"}


@pytest.mark.question("event_probability")
def test_random_events(reference):
    """works on random sets, with and without a condition"""
    rng = random.Random(11)
    for _ in range(5):
        outcomes = rng.sample(range(40), 30)
        event, given = set(rng.sample(range(40), 15)), set(rng.sample(range(40), 20))
        for condition in (None, given):
            expected = reference.event_probability(event, outcomes, condition)
            assert_close(probability.event_probability(event, outcomes, condition), expected)


@pytest.mark.question("event_probability")
def test_repeated_outcomes():
    """counts an outcome as often as it is listed"""
    urn = ["red"] * 5 + ["blue"] * 2 + ["green"] * 4
    assert_close(probability.event_probability({"red"}, urn), 5 / 11)
    assert_close(probability.event_probability({"blue"}, urn, {"blue", "green"}), 1 / 3)


@pytest.mark.question("event_probability")
def test_condition_as_a_function():
    """takes a function as the condition, and gives 0 to an impossible event"""
    outcomes = list(range(12))
    assert_close(probability.event_probability(lambda n: n < 4, outcomes, lambda n: n < 7), 4 / 7)
    assert_close(probability.event_probability(set(), outcomes, lambda n: n == 0), 0)


@pytest.mark.question("event_probability")
def test_nothing_is_possible():
    """raises ValueError whenever no outcome is left to count"""
    for outcomes, given in [([], None), ([1, 2, 3], {9}), ([1, 2, 3], set())]:
        with pytest.raises(ValueError):
            probability.event_probability({1}, outcomes, given)


@pytest.mark.question("union_probability")
def test_random_unions(reference):
    """handles several overlapping events, and repeated outcomes"""
    rng = random.Random(12)
    for size in (1, 2, 3, 5):
        outcomes = rng.choices(range(25), k=40)
        events = [set(rng.sample(range(30), 8)) for _ in range(size)]
        expected = reference.union_probability(events, outcomes)
        assert_close(probability.union_probability(events, outcomes), expected)


@pytest.mark.question("union_probability")
def test_unions_of_any_kind():
    """takes sets and functions together, or no events at all"""
    outcomes = list(range(10))
    assert_close(probability.union_probability([{0, 1, 9}, lambda n: n > 7], outcomes), 0.4)
    assert_close(probability.union_probability([], outcomes), 0)


@pytest.mark.question("bayes_evidence")
def test_random_evidence(reference):
    """works for random rates, and for priors of 0 and 1"""
    rng = random.Random(13)
    for prior in (0, 1, rng.random(), rng.random(), rng.random()):
        rates = prior, rng.random(), rng.random()
        assert_close(probability.bayes_evidence(*rates), reference.bayes_evidence(*rates))


@pytest.mark.question("bayes_posterior")
def test_random_posteriors(reference):
    """works for random rates, and for very rare conditions"""
    rng = random.Random(14)
    for prior in (1e-9, 1e-4, rng.random(), rng.random(), rng.random()):
        rates = prior, rng.random(), rng.random()
        # One minus the other posterior is right too, and is exact only to about 1e-16.
        expected = reference.bayes_posterior(*rates)
        assert_close(probability.bayes_posterior(*rates), expected, abs=1e-14)


@pytest.mark.question("bayes_posterior")
def test_certain_posteriors():
    """handles rates and priors of exactly 0 and 1"""
    assert_close(probability.bayes_posterior(0, 0.9, 0.2), 0)
    assert_close(probability.bayes_posterior(0.3, 0.6, 0), 1)
    assert_close(probability.bayes_posterior(0.25, 1, 1), 0.25)


@pytest.mark.question("bayes_posterior")
def test_impossible_positive():
    """raises ValueError if a positive result can't happen, and only then"""
    assert_close(probability.bayes_posterior(0.4, 0.5, 0), 1)
    for rates in [(0.4, 0, 0), (0, 0.7, 0), (1, 0, 0.3)]:
        with pytest.raises(ValueError):
            probability.bayes_posterior(*rates)


@pytest.mark.question("estimate_joint")
def test_random_observations(reference):
    """counts random rows of several lengths"""
    rng = random.Random(15)
    for length in (1, 2, 4):
        rows = [tuple(rng.choices("abc", k=length)) for _ in range(37)]
        assert_close(probability.estimate_joint(rows), reference.estimate_joint(rows))


@pytest.mark.question("estimate_joint")
def test_unobserved_rows():
    """leaves out what was never observed"""
    rows = [(0, "p"), (1, "q"), (0, "p")]
    assert_close(probability.estimate_joint(rows), {(0, "p"): 2 / 3, (1, "q"): 1 / 3})
    assert_close(probability.estimate_joint([(7, 8)]), {(7, 8): 1})


@pytest.mark.question("marginal")
def test_random_marginals(reference):
    """sums random tables down to some of their variables, and leaves them unchanged"""
    for seed, variables in enumerate([[0], [1], [2], [0, 2], [0, 1, 2]]):
        joint = random_table(seed)
        expected = reference.marginal(joint, variables)
        assert_close(probability.marginal(joint, variables), expected)
        assert_close(joint, random_table(seed))


@pytest.mark.question("marginal")
def test_order_of_variables(reference):
    """keeps the variables in the order in which they are listed"""
    joint = random_table(16)
    for variables in ([2, 0], [1, 2, 0]):
        expected = reference.marginal(joint, variables)
        assert_close(probability.marginal(joint, variables), expected)


@pytest.mark.question("conditional")
def test_random_conditionals(reference):
    """conditions random tables on one variable, and leaves them unchanged"""
    for seed, given in enumerate([{0: "y"}, {1: 0}, {2: "top"}]):
        joint = random_table(seed)
        expected = reference.conditional(joint, given)
        assert_close(probability.conditional(joint, given), expected)
        assert_close(joint, random_table(seed))


@pytest.mark.question("conditional")
def test_several_conditions(reference):
    """conditions on several variables at once, or on none"""
    joint = common_cause(17)
    for given in ({2: 1, 0: 0}, {0: 1, 1: 1, 2: 0}, {}):
        expected = reference.conditional(joint, given)
        assert_close(probability.conditional(joint, given), expected)


@pytest.mark.question("conditional")
def test_impossible_condition():
    """raises ValueError if no row agrees with the condition"""
    for given in ({0: "q"}, {0: "p", 1: "s"}):
        with pytest.raises(ValueError):
            probability.conditional({("p", "q"): 0.5, ("r", "s"): 0.5}, given)


@pytest.mark.question("chain_rule")
def test_random_chains(reference):
    """adds a variable to random tables that already have several"""
    rng = random.Random(18)
    for joint in (random_table(18), common_cause(18)):
        following = {row: random_distribution(rng, rng.sample(range(5), 3)) for row in joint}
        expected = reference.chain_rule(joint, following)
        assert_close(probability.chain_rule(joint, following), expected)


@pytest.mark.question("chain_rule")
def test_conditionals_for_other_rows():
    """ignores conditionals for rows that the table doesn't have"""
    following = {("sun",): {"dry": 0.9, "wet": 0.1}, ("snow",): {"wet": 1.0}}
    expected = {("sun", "dry"): 0.9, ("sun", "wet"): 0.1}
    assert_close(probability.chain_rule({("sun",): 1.0}, following), expected)


@pytest.mark.question("independent")
def test_random_independence():
    """tells independent variables from dependent ones, despite rounding error"""
    rng = random.Random(19)
    for seed in range(3):
        pairs, third = random_table(seed), random_distribution(rng, "uvw")
        joint = {(*row, value): p * q for row, p in pairs.items() for value, q in third.items()}
        assert_close(probability.independent(joint, 3, 1), True)
        assert_close(probability.independent(joint, 0, 2), False)


@pytest.mark.question("independent")
def test_common_cause():
    """finds the effects of a common cause independent given the cause"""
    joint = common_cause(20)
    assert_close(probability.independent(joint, 1, 2), False)
    assert_close(probability.independent(joint, 0, 2, given=1), False)
    moved = {(a, cause, b): p for (cause, a, b), p in joint.items()}
    assert_close(probability.independent(moved, 2, 0, given=1), True)


@pytest.mark.question("independent")
def test_any_position():
    """takes any variable as the condition"""
    copies = {("p", "p", "p"): 0.5, ("q", "q", "q"): 0.5}
    for positions in itertools.permutations(range(3)):
        assert_close(probability.independent(copies, *positions), True)


@pytest.mark.question("independent")
def test_every_value_of_the_condition():
    """needs independence under every value of the given variable"""
    for gaps in ([0, 0.1], [0.1, 0]):
        joint = {(*row, c): p / 2 for c in (0, 1) for row, p in two_coins(gaps[c]).items()}
        assert_close(probability.independent(joint, 0, 1, given=2), False)


@pytest.mark.question("independent")
def test_tolerance():
    """allows a difference up to the tolerance and no more, with or without a condition"""
    assert_close(probability.independent(two_coins(0.9e-9), 0, 1), True)
    assert_close(probability.independent(two_coins(1.1e-9), 0, 1), False)
    assert_close(probability.independent(two_coins(0.125), 0, 1, tolerance=0.125), True)
    joint = {(*row, c): p / 2 for c in "uv" for row, p in two_coins(0.125).items()}
    assert_close(probability.independent(joint, 0, 1, given=2, tolerance=0.13), True)
    assert_close(probability.independent(joint, 0, 1, given=2, tolerance=0.12), False)


@pytest.mark.question("independent")
def test_pairs_in_no_row():
    """also checks the pairs of values that are in no row"""
    # The missing pair is 1/16 from its product, and no other pair is more than 1/32 from its own.
    joint = {(a, b): 1 / 8 for a in range(3) for b in range(3) if a or b}
    assert_close(probability.independent(joint, 0, 1, tolerance=0.05), False)
    assert_close(probability.independent(joint, 0, 1, tolerance=0.07), True)


@pytest.mark.question("expectation")
def test_random_expectations(reference):
    """weighs the function's values by their probabilities"""
    rng = random.Random(21)
    for function in (abs, lambda x: x**3, lambda x: 2.0**x):
        distribution = random_distribution(rng, rng.sample(range(-9, 9), 5))
        expected = reference.expectation(distribution, function)
        assert_close(probability.expectation(distribution, function), expected)


@pytest.mark.question("expectation")
def test_values_that_are_not_numbers():
    """works when the values of X are not numbers"""
    words = {"of": 0.5, "the": 0.3, "union": 0.2}
    assert_close(probability.expectation(words, lambda word: len(word)), 2.9)


@pytest.mark.question("variance")
def test_random_variances(reference):
    """works on random distributions"""
    rng = random.Random(22)
    for size in (2, 3, 9):
        distribution = random_distribution(rng, [rng.uniform(-20, 30) for _ in range(size)])
        assert_close(probability.variance(distribution), reference.variance(distribution))


@pytest.mark.question("variance")
def test_variance_of_a_constant():
    """gives a constant no variance"""
    assert_close(probability.variance({-3: 1.0}), 0)


@pytest.mark.question("entropy")
def test_random_entropies(reference):
    """works on random distributions"""
    rng = random.Random(23)
    for size in (2, 5, 300):
        probabilities = list(random_distribution(rng, range(size)).values())
        assert_close(probability.entropy(probabilities), reference.entropy(probabilities))


@pytest.mark.question("entropy")
def test_extreme_entropies():
    """handles certain, impossible and equally likely symbols"""
    assert_close(probability.entropy([1.0]), 0)
    assert_close(probability.entropy([0.0, 1.0, 0.0]), 0)
    assert_close(probability.entropy([1 / 32] * 32), 5)


@pytest.mark.question("expected_code_length")
def test_random_codes(reference):
    """weighs each codeword's length by its probability"""
    rng = random.Random(24)
    for size in (3, 6, 20):
        probabilities = list(random_distribution(rng, range(size)).values())
        codewords = ["1" * ones + "0" for ones in rng.sample(range(size), size)]
        expected = reference.expected_code_length(probabilities, codewords)
        assert_close(probability.expected_code_length(probabilities, codewords), expected)
