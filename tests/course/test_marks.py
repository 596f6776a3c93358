"""What particular right and wrong answers earn, and what they are told."""

import shutil
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import pytest

from fairmark.records import Verdict

ROOT = Path(__file__).parents[2]


def adversary_share(grade, adversary, points, separator):
    code = f"def {adversary}(m): return {points}, [1] * m, {separator}"
    return grade("perceptron", adversary, code).shares[adversary]


@pytest.mark.parametrize(
    ("adversary", "points", "separator", "share"),
    [
        # It overflows from the 65th point, which only the largest sizes reach.
        ("growing_radius", "[[1, h] for h in (-2) ** np.arange(m)]", [1, 0], Fraction(3, 4)),
        ("growing_radius", "[[1, 1e15]] + [[1, 0]] * (m - 1)", [1, 0], 0),
        ("growing_radius", "[[1e15 + 1, 1 - 1e15]] + [[1, 1]] * (m - 1)", [1, 1], 0),
        ("growing_radius", "[[1, 1e200]] * m", [1, 0], 0),
        ("shrinking_margin", "[[1e-15, 0.5]] + [[1e-15, 0]] * (m - 1)", [1, 0], 0),
        ("shrinking_margin", "[[1e-200]] * m", [1], 0),
    ],
)
def test_no_scale_excuses_a_point_that_the_perceptron_gets_right(
    grade, adversary, points, separator, share
):
    assert adversary_share(grade, adversary, points, separator) == share


@pytest.mark.parametrize(
    ("adversary", "points", "separator"),
    [
        ("growing_radius", "[[1, (-2) ** t] for t in range(m)]", "[1, 0]"),
        ("growing_radius", "[[1, (-100.0) ** t] for t in range(m)]", "[1, 0]"),
        ("shrinking_margin", "np.sin(np.pi * (1 - np.eye(m) / 2))", "[1] * m"),
        ("shrinking_margin", "(q := np.linalg.qr(np.eye(m) + np.tri(m))[0])", "q.sum(axis=0)"),
    ],
)
def test_a_right_adversary_is_forgiven_its_rounding(grade, adversary, points, separator):
    assert adversary_share(grade, adversary, points, separator) == 1


@pytest.mark.parametrize(
    ("question", "code"),
    [
        (
            "compute_sentence_log_likelihood",
            """
            def compute_sentence_log_likelihood(*arguments):
                steps = _steps(*arguments)
                return sum(math.log(u) for u, _ in steps if u), sum(_log(b) for _, b in steps)
            """,
        ),
        (
            "compute_mixed_likelihood",
            """
            def compute_mixed_likelihood(sentence, weight, *models):
                steps = _steps(sentence, *models)
                return sum(_log(weight * u + (1 - weight) * b) for u, b in steps if u)
            """,
        ),
    ],
)
def test_skipping_a_word_of_probability_zero_loses_points_and_is_named(grade, question, code):
    graded = grade("language_model", question, code, hints=True)
    assert 0.8 < graded.shares[question] < 1
    [hint] = graded.answers[question].hints
    assert "unigram probability is 0" in hint.text


def test_misreading_a_file_of_one_line_fails_only_the_test_that_says_so(grade):
    code = """
        right = load_data
        def load_data(bigram_path, *others):
            import numpy
            for i, j, count in numpy.loadtxt(bigram_path):
                pass
            return right(bigram_path, *others)
        """
    graded = grade("language_model", "load_data", code)
    [failed] = [outcome.test for outcome in graded.runs["load_data"].outcomes if not outcome.passed]
    assert "a single line" in graded.titles[failed]


@pytest.mark.parametrize(
    ("name", "question", "error"),
    [
        ("language_model", "load_data", "FileNotFoundError"),
        ("language_model", "load_data", "IndexError"),
        ("language_model", "compute_sentence_log_likelihood", "KeyError"),
        ("language_model", "compute_mixed_likelihood", "KeyError"),
        ("language_model", "most_likely_successors", "KeyError"),
        ("logistic_regression", "softmax", "OverflowError"),
        ("logistic_regression", "sigmoid", "OverflowError"),
        ("logistic_regression", "binary_loss", "ValueError"),
        ("maximum_likelihood", "unigram_log_likelihood", "ValueError"),
        ("naive_bayes", "log_posterior", "ValueError"),
        ("naive_bayes", "precision_recall_f1", "ZeroDivisionError"),
        ("probability", "bayes_posterior", "ZeroDivisionError"),
    ],
)
def test_raising_what_a_known_mistake_raises_is_not_enough_for_its_hint(
    grade, name, question, error
):
    graded = grade(name, question, f"def {question}(*arguments): raise {error}", hints=True)
    assert not graded.answers[question].hints


def test_only_a_data_file_sought_in_another_folder_draws_the_advice_on_paths(tmp_path):
    shutil.copy(ROOT / "solutions/language_model/test_public.py", tmp_path)
    shutil.copytree(ROOT / "data/language_model", tmp_path / "data")
    # The first test passes a temporary file's path, and the second data/bigram.txt.
    code = "def load_data(path, *_): open('C:\\\\' + path if path[0] == 'd' else 'notes.txt')"
    (tmp_path / "language_model.py").write_text(code, encoding="utf-8")
    command = [sys.executable, "-m", "pytest", "-k", "test_load", "--tb=line"]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert "FileNotFoundError: [Errno 2] No such file or directory: 'notes.txt'" in output
    assert "it looks for bigram.txt in another folder" in output
    assert "notes.txt in another folder" not in output


@pytest.mark.parametrize(
    ("features", "least", "most"),
    [
        ("[1.0]", 0, 0),
        ("term_frequencies(text, ['of'])", 0.4, 0.7),
        ("[text.count(chr(39))]", 0.7, 0.9),
        ("term_frequencies(text, split_words('the of which shall america s t a b c d'))", 0, 0),
        ("[float('nan')]", 0, 0),
        ("[YEARS.get(text[:40], 0)]", 0, 0),
    ],
    ids=["constant", "weak", "good", "eleven", "nan", "looked up"],
)
def test_own_features_earn_points_by_their_accuracy(grade, solution, features, least, most):
    rows = solution("logistic_regression").read_passages(ROOT / "data/passages/passages.csv")
    years = {row["text"][:40]: int(row["speech"][:4]) for row in rows}
    code = f"YEARS = {years}\ndef own_features(text): return {features}"
    assert (
        least <= grade("logistic_regression", "own_features", code).shares["own_features"] <= most
    )


@pytest.mark.parametrize(
    ("name", "question", "code"),
    [
        (
            "logistic_regression",
            "label_scores",
            "def label_scores(weights, features): return [weights @ x for x in features]",
        ),
        (
            "logistic_regression",
            "binary_gradient",
            """
            def binary_gradient(weights, *data):
                return numerical_gradient(lambda w: binary_loss(w, *data), weights)
            """,
        ),
        (
            "maximum_likelihood",
            "binomial_mle_steps",
            """
            def binomial_mle_steps(n, x, p, tolerance):
                step = (x - n * p) * p * (1 - p) / (n * p * p - 2 * x * p + x)
                done = abs(step) < tolerance
                return [p + step, *([] if done else binomial_mle_steps(n, x, p + step, tolerance))]
            """,
        ),
    ],
)
def test_another_method_than_the_text_asks_for_costs_the_question(grade, name, question, code):
    graded = grade(name, question, code)
    assert (graded.shares[question], graded.verdicts(question)) == (0, {Verdict.BROKE_RULE})
