"""The handouts say what the tests and the rubrics rely on, in one notation."""

import re
from pathlib import Path

import pytest

from fairmark.assignment import load_assignment
from grader import SOLUTIONS

ROOT = Path(__file__).parents[2] / "solutions"


def read(path):
    return " ".join((ROOT / path).read_text(encoding="utf-8").split())


@pytest.mark.parametrize("source", SOLUTIONS, ids=lambda source: source.name)
def test_it_is_worth_a_hundred_points(source):
    assert sum(question.points for question in load_assignment(source).questions.values()) == 100


@pytest.mark.parametrize("name", ["probability", "logistic_regression", "perceptron"])
def test_students_are_told_that_an_array_may_hold_integers(name):
    assert "may hold integers" in read(f"{name}/README.md")


def test_students_are_told_which_words_of_the_experiment_are_unknown():
    assert "MARKET `<UNK>` BY ONE HUNDRED `<UNK>` LAST" in read("language_model/README.md")


def test_the_independence_that_a_rubric_marks_is_taught():
    text = read("maximum_likelihood/README.md")
    assert "independent given $Y$" in text and "independent while $Y$ is unknown" in text


@pytest.mark.parametrize(
    ("symbol", "names"),
    [
        (r"\bL\b", {"maximum_likelihood"}),
        (r"\\ell", {"maximum_likelihood", "language_model"}),
        (r"\\lambda", {"maximum_likelihood", "language_model"}),
        (r"\bT\b|_T\b", {"maximum_likelihood", "language_model", "naive_bayes"}),
    ],
    ids=["likelihood", "log-likelihood", "unigram weight", "tokens"],
)
def test_a_shared_symbol_appears_only_where_it_has_its_one_meaning(symbol, names):
    def formulas(source):
        texts = (read(path) for path in source.rglob("*.md"))
        return " ".join(found for text in texts for found in re.findall(r"\$+([^$]+)\$+", text))

    assert {source.name for source in SOLUTIONS if re.search(symbol, formulas(source))} == names
