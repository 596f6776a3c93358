import itertools
import math
import random
import re
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from nltk import ConditionalFreqDist, FreqDist, bigrams
from scipy import optimize, stats

from fairmark import assert_close
from fairmark.assignment import load_assignment

TEXT = "aabbbbccddaaaddcc"


@pytest.fixture(scope="module")
def ml(solution):
    return solution("maximum_likelihood")


@pytest.fixture
def records():
    rng = random.Random(0)
    return [{name: rng.choice((0, 0, 1, 2)) for name in "vwxyz"} for _ in range(120)]


def chain(names):
    return {names[0]: []} | {child: [parent] for parent, child in itertools.pairwise(names)}


def test_the_coin_has_the_course_values(ml):
    assert_close(ml.coin_mle("HHTHT"), 0.6)
    assert_close([ml.coin_likelihood("HHTHT", p) for p in (0.6, 0.8)], [0.03456, 0.02048])


def test_the_coin_agrees_with_scipy(ml):
    flips = "HTTHTTTHTTT"
    assert_close(ml.coin_likelihood(flips, 0.37), stats.binom.pmf(3, 11, 0.37) / math.comb(11, 3))
    peak = optimize.minimize_scalar(lambda p: -stats.binom.logpmf(3, 11, p), bounds=(0, 1))
    assert_close(ml.coin_mle(flips), peak.x, abs=1e-4)


def test_three_of_four_words_in_ia_are_places(ml):
    pairs = [("ia", "place")] * 3 + [("ia", "other"), ("ly", "other")]
    assert ml.conditional_mle(pairs)["ia"]["place"] == 0.75


def test_the_uniform_agrees_with_scipy(ml):
    samples = np.random.default_rng(1).uniform(-2, 5, 20)
    low, width = stats.uniform.fit(samples)
    assert_close(ml.uniform_mle(samples), (low, low + width))
    for low, high in [(-2, 5), (0, 5), (-9, 1)]:
        expected = stats.uniform(low, high - low).pdf(samples).prod()
        assert ml.uniform_likelihood(samples, low, high) == pytest.approx(expected, abs=0, rel=1e-9)


def test_newtons_steps_have_the_course_values(ml):
    steps = ml.binomial_mle_steps(100, 8, 0.1, 0.01)
    assert [round(p, 7) for p in steps] == [0.0756757, 0.0797844]
    assert_close(steps[0], Fraction(14, 185))
    assert_close(ml.binomial_mle_steps(100, 8, 0.1, 1e-12)[-1], 0.08)


def test_newton_visits_the_same_points_as_scipy(ml):
    visited = []

    def curvature(x):
        visited.append(x)
        return -math.sin(x) - 1

    def slope(x):
        return math.cos(x) - x

    root = optimize.newton(slope, 3.0, curvature, tol=1e-6)
    expected = [*visited[1:], root]
    assert_close(list(ml.newton_raphson(slope, curvature, 3.0, 1e-6)), expected)


def test_network_tables_agree_with_pandas(ml, records):
    graph = {"y": ["z", "x"], "x": [], "z": []}
    tables, frame = ml.fit_network(graph, records), pd.DataFrame(records)
    y = frame.groupby(["z", "x"])["y"].value_counts(normalize=True)
    x, z = (frame[name].value_counts(normalize=True) for name in "xz")
    found = {(*row, value): p for row in tables["y"] for value, p in tables["y"][row].items()}
    assert_close(found, y.to_dict())
    for r in records[:10]:
        expected = x[r["x"]] * z[r["z"]] * y[r["z"], r["x"], r["y"]]
        assert_close(ml.network_probability(graph, tables, r), expected)


def joint(ml, graph, records):
    """The fitted probability of each combination of the binary variables x, y and z."""
    tables = ml.fit_network(graph, records)
    rows = ["".join(row) for row in itertools.product("01", repeat=3)]
    return {
        row: ml.network_probability(graph, tables, dict(zip("xyz", row, strict=True)))
        for row in rows
    }


def test_the_model_answers_records_give_two_different_distributions_that_sum_to_one(ml):
    answer = Path(ml.__file__).with_name("written") / "reversing_a_chain.md"
    rows = re.findall(r"\b[01]{3}\b", answer.read_text(encoding="utf-8"))
    records = [dict(zip("xyz", row, strict=True)) for row in rows]
    head_to_head = joint(ml, {"x": [], "z": [], "y": ["x", "z"]}, records)
    assert sum(head_to_head.values()) == 1
    assert {row: p for row, p in head_to_head.items() if p} == dict.fromkeys(rows, 1 / 4)
    assert list(joint(ml, chain("xyz"), records).values()) == [1 / 8] * 8


def test_reversing_edges_keeps_the_joint_distribution_unless_two_meet_head_to_head(ml, records):
    assert "reversing_some_edges" in load_assignment(Path(ml.__file__).parent).questions
    same = []
    for arrows in map("".join, itertools.product("→←", repeat=4)):
        graph = {name: [] for name in "vwxyz"}
        for arrow, pair in zip(arrows, itertools.pairwise("vwxyz"), strict=True):
            parent, child = pair if arrow == "→" else pair[::-1]
            graph[child].append(parent)
        if ml.largest_disagreement(chain("vwxyz"), graph, records) < 1e-15:
            same.append(arrows)
    assert same == ["→→→→", "←→→→", "←←→→", "←←←→", "←←←←"]


@pytest.mark.parametrize("text", [TEXT, "the state of the union is strong"])
def test_string_models_agree_with_nltk(ml, text):
    tokens, rows = FreqDist(text), ConditionalFreqDist(bigrams(text))
    assert_close(ml.fit_unigram(text), {token: tokens.freq(token) for token in tokens})
    assert_close(ml.fit_bigram(text), {a: {b: rows[a].freq(b) for b in rows[a]} for a in rows})


def test_the_course_string_agrees_with_exact_fractions(ml):
    unigram, bigram = ml.fit_unigram(TEXT), ml.fit_bigram(TEXT)
    assert_close({token: 17 * p for token, p in unigram.items()}, {"a": 5, "b": 4, "c": 4, "d": 4})
    assert_close(ml.unigram_log_likelihood(TEXT, unigram), math.log(Fraction(5**5 * 4**12, 17**17)))
    rows = Fraction(3**3, 5**5) * Fraction(3**3, 4**4) * Fraction(2**2, 3**3) * Fraction(2**2, 4**4)
    assert_close(ml.bigram_log_likelihood(TEXT, unigram, bigram), math.log(Fraction(5, 17) * rows))
    mixed = Fraction(5, 17) * (Fraction(3, 4) * Fraction(4, 17) + Fraction(1, 4) * Fraction(1, 5))
    assert_close(ml.mixed_log_likelihood("ab", 0.25, unigram, bigram), math.log(mixed))


@pytest.mark.parametrize(
    ("text", "peak", "start", "end"),
    [
        (TEXT, 1, -23.48, -14.29),
        ("ccddaaaddccbbbbaa", 0.72, -23.48, -math.inf),
        ("adadadadadadadada", 0, -22.59, -25.19),
        ("dbdbdbdbacacacaca", 0, -23.48, -math.inf),
    ],
)
def test_the_four_curves_match_the_model_answer(ml, text, peak, start, end):
    figure = ml.plot_mixture_curve(text, ml.fit_unigram(TEXT), ml.fit_bigram(TEXT))
    weights, curve = figure.axes[0].get_lines()[0].get_xydata().T
    ml.plt.close(figure)
    assert_close([weights[curve.argmax()], curve[0], curve[-1]], [peak, start, end], abs=0.005)
