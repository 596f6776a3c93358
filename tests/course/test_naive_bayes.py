import itertools
import math
import random
from collections import Counter
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import BernoulliNB, MultinomialNB

from fairmark import assert_close

PASSAGES = Path(__file__).parents[2] / "data" / "passages" / "passages.csv"
WORD = r"[^\W_]+"
X = [1, 1, 0, 0, 1, 1, 0, 1, 1, 1]


@pytest.fixture(scope="module")
def nb(solution):
    return solution("naive_bayes")


@pytest.fixture(scope="module")
def tasks(nb):
    rows = nb.read_passages(str(PASSAGES))
    busiest = dict(Counter(row["president"] for row in rows).most_common(7))
    return {"party": rows, "president": [row for row in rows if row["president"] in busiest]}


def held_out(counts, truth, folds):
    """scikit-learn's prediction for each row, from the other folds' rows and vocabulary."""
    predictions = np.empty_like(truth)
    for fold in set(folds):
        held = folds == fold
        known = counts[:, np.flatnonzero(counts[~held].sum(axis=0))]
        predictions[held] = MultinomialNB().fit(known[~held], truth[~held]).predict(known[held])
    return predictions


@pytest.mark.parametrize(
    ("task", "size", "classes", "share"), [("party", 1474, 2, 0.823), ("president", 1079, 7, 0.840)]
)
def test_every_held_out_prediction_is_scikit_learns(nb, tasks, task, size, classes, share):
    texts, labels = [row["text"] for row in tasks[task]], [row[task] for row in tasks[task]]
    counts, truth = CountVectorizer(token_pattern=WORD).fit_transform(texts), np.array(labels)
    expected = held_out(counts, truth, np.arange(len(texts)) % 10)

    predictions = nb.cross_validate([nb.tokenize(text) for text in texts], labels)

    assert predictions == expected.tolist()
    assert (len(labels), len(set(labels))) == (size, classes)
    assert round(nb.accuracy(labels, predictions), 3) == share


def test_party_is_worse_than_a_guess_for_a_president_who_is_held_out(tasks):
    texts, parties, presidents = (
        np.array([row[column] for row in tasks["party"]])
        for column in ("text", "party", "president")
    )
    counts = CountVectorizer(token_pattern=WORD).fit_transform(texts)
    assert round(np.mean(held_out(counts, parties, presidents) == parties), 3) == 0.315

    sounds_like = held_out(counts, presidents, presidents)
    likest = {
        name: Counter(sounds_like[presidents == name]).most_common()[0][0]
        for name in set(presidents)
    }
    assert likest["eisenhower"] == "truman"
    assert likest["reagan"] == likest["bush-41"] == likest["bush-43"] == "clinton"


def test_the_commonest_confusions_are_those_of_the_model_answer(tasks):
    rows = tasks["president"]
    counts = CountVectorizer(token_pattern=WORD).fit_transform(row["text"] for row in rows)
    truth = np.array([row["president"] for row in rows])
    pairs = zip(truth, held_out(counts, truth, np.arange(len(rows)) % 10), strict=True)
    assert Counter(pair for pair in pairs if pair[0] != pair[1]).most_common(4) == [
        (("bush-43", "clinton"), 36),
        (("reagan", "clinton"), 30),
        (("truman", "eisenhower"), 25),
        (("truman", "roosevelt-32"), 13),
    ]


@pytest.mark.parametrize("alpha", [0.1, 1.0])
def test_tables_and_posteriors_are_scikit_learns(nb, tasks, alpha):
    rows, queries = tasks["president"][::10], [row["text"] for row in tasks["president"][5::100]]
    texts, labels = [row["text"] for row in rows], [row["president"] for row in rows]
    vectorizer = CountVectorizer(token_pattern=WORD)
    model = MultinomialNB(alpha=alpha).fit(vectorizer.fit_transform(texts), labels)
    classes, words = model.classes_.tolist(), vectorizer.get_feature_names_out()

    priors = nb.estimate_log_priors(labels)
    likelihoods = nb.estimate_log_likelihoods([nb.tokenize(text) for text in texts], labels, alpha)

    assert_close(priors, dict(zip(classes, model.class_log_prior_, strict=True)))
    for label, row in zip(classes, model.feature_log_prob_, strict=True):
        assert_close(likelihoods[label], dict(zip(words, row, strict=True)))
        found = [
            [likelihoods[label][w] for w in end] for end in nb.extreme_words(likelihoods[label])
        ]
        assert_close(found, [np.sort(row)[::-1][:5], np.sort(row)[:5]])
    for text in queries:
        tokens, vector = nb.tokenize(text), vectorizer.transform([text])
        sparse = dict(zip(vector.indices, vector.data, strict=True))
        assert nb.count_vector(tokens, vectorizer.vocabulary_) == sparse
        expected = dict(zip(classes, model.predict_log_proba(vector)[0], strict=True))
        assert_close(nb.log_posterior(tokens, priors, likelihoods), expected, abs=1e-9)


def test_measures_are_scikit_learns(nb):
    rng, classes = random.Random(0), list("dbeac")
    true, predicted = rng.choices("abcd", k=90), rng.choices("abce", k=90)
    matrix = metrics.confusion_matrix(true, predicted, labels=classes)
    measures = metrics.precision_recall_fscore_support(
        true, predicted, labels=classes, zero_division=0
    )
    assert_close(nb.confusion_matrix(true, predicted, classes), matrix)
    assert_close(nb.accuracy(true, predicted), metrics.accuracy_score(true, predicted))
    found = [nb.precision_recall_f1(true, predicted, label) for label in classes]
    assert_close(found, np.transpose(measures[:3]))


def test_the_sunny_question_has_the_stated_counts(nb):
    words = ["will", "tomorrow", "be", "as", "sunny", "today", "pajamas"]
    tokens = nb.tokenize("Will tomorrow be as sunny as today?")
    vector = nb.count_vector(tokens, {word: index for index, word in enumerate(words)})
    assert [vector.get(index, 0) for index in range(7)] == [1, 1, 1, 2, 1, 1, 0]


def test_ten_attributes_give_the_exact_fractions(nb):
    exact = [p**7 * (1 - p) ** 3 for p in (Fraction(4, 5), Fraction(3, 5))]
    assert exact == [Fraction("0.0016777216"), Fraction("0.0017915904")]
    assert_close([nb.independent_likelihood(X, p) for p in (0.8, 0.6)], exact)
    assert_close(nb.independent_posterior(X, 0.8, 0.6), exact[0] / sum(exact))
    assert round(nb.independent_posterior(X, 0.8, 0.6), 7) == 0.4835891

    never = [nb.probability_never_seen(float(p), 500) for p in exact]
    assert_close(never, [stats.binom.pmf(0, 500, float(p)) for p in exact])
    assert [round(p, 7) for p in never] == [0.4318982, 0.4079549]
    assert round(math.prod(never), 6) == 0.176195


def test_free_parameters_count_each_class_table(nb):
    examples = len(list(itertools.product([0, 1], repeat=10)))
    assert nb.free_parameters(10, independent=True) == 20
    assert nb.free_parameters(10, independent=False) == 2 * (examples - 1) == 2046


def test_estimates_from_samples_agree_with_bernoulli_naive_bayes(nb):
    rng = np.random.default_rng(0)
    positive, negative = (rng.binomial(1, p, (n, 10)) for p, n in ((0.8, 300), (0.6, 500)))
    model = BernoulliNB(alpha=0).fit(np.vstack([positive, negative]), [1] * 300 + [0] * 500)
    fitted = [nb.estimate_independent(samples.tolist()) for samples in (positive, negative)]
    assert_close(nb.independent_posterior(X, *fitted, 3 / 8), model.predict_proba([X])[0, 1])

    rows, counts = np.unique(positive, axis=0, return_counts=True)
    expected = dict(zip(map(tuple, rows), counts / 300, strict=True))
    assert_close(nb.estimate_joint(positive.tolist()), expected)
