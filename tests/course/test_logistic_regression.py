import runpy
import sys
from collections import Counter
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
from scipy import optimize, special
from sklearn import metrics
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import add_dummy_feature, scale

from fairmark import assert_close

PASSAGES = Path(__file__).parents[2] / "data" / "passages" / "passages.csv"
WORD = r"[^\W_]+"
SCORES = [3, 1, 0.5, 0.1, 0.1]


@pytest.fixture(scope="module")
def lr(solution):
    return solution("logistic_regression")


@pytest.fixture(scope="module")
def rows(lr):
    """A sample of the passages of the seven presidents with most."""
    rows = lr.read_passages(str(PASSAGES))
    busiest = dict(Counter(row["president"] for row in rows).most_common(7))
    return [row for row in rows if row["president"] in busiest][::8]


@pytest.fixture(scope="module")
def features(lr, rows):
    words = ["we", "i", "must", "will", "world", "not", "of", "our"]
    return lr.add_bias(scale([lr.term_frequencies(row["text"], words) for row in rows]))


@pytest.fixture(scope="module")
def signs(rows):
    return np.array([1 if row["party"] == "Democratic" else -1 for row in rows])


@pytest.fixture(scope="module")
def presidents(rows):
    return np.unique([row["president"] for row in rows], return_inverse=True)[1]


def test_the_advert_has_the_stated_counts_and_forty_features(lr):
    vocabulary = ["amazing", "awesome", "big", "friday", "off", "deal", "sale", "30"]
    counts = lr.term_frequencies("AMAZING SALE! Black Friday sale: 30% Off!", vocabulary)
    assert counts == [1, 0, 0, 1, 1, 0, 2, 1]
    assert len(lr.joint_features(counts, 2, 5)) == 40


def test_word_features_are_scikit_learns(lr, rows):
    texts = [row["text"] for row in rows]
    vectorizer = CountVectorizer(token_pattern=WORD, max_features=300)
    counts = vectorizer.fit_transform(texts).toarray()
    words = vectorizer.get_feature_names_out().tolist()
    assert [lr.term_frequencies(text, words) for text in texts] == counts.tolist()
    assert [lr.word_presence(text, words) for text in texts] == np.sign(counts).tolist()
    # scikit-learn adds 1, so that a word in every text is not dropped.
    idf = TfidfTransformer(smooth_idf=False).fit(counts).idf_ - 1
    assert_close(lr.inverse_document_frequencies(texts, words), idf)
    assert_close(lr.add_bias(counts), np.roll(add_dummy_feature(counts), -1, axis=1))


def test_phrases_stems_and_capitals_are_scikit_learns_counts(lr, rows):
    texts = [row["text"] for row in rows]

    def totals(**options):
        return CountVectorizer(**options).fit_transform(texts).toarray().sum(axis=1)

    phrases = totals(token_pattern=WORD, ngram_range=(3, 3), vocabulary=["the united states"])
    assert [lr.contains_phrase(text, "The United States") for text in texts] == list(phrases > 0)
    taxes = totals(token_pattern=WORD, vocabulary=["tax", "taxes", "taxed", "taxing"])
    assert [lr.stem_frequencies(text, ["tax"])[0] for text in texts] == list(taxes)
    capitals = totals(token_pattern=r"(?<![^\W_])[A-Z]", lowercase=False)
    assert_close(list(map(lr.capitalised_share, texts)), capitals / totals(token_pattern=WORD))


def test_the_five_scores_give_the_stated_values(lr):
    assert round(lr.partition_function(SCORES), 5) == 26.66288
    rounded = [round(p, 6) for p in lr.softmax(SCORES)]
    assert rounded == [0.753315, 0.101950, 0.061836, 0.041450, 0.041450]
    assert round(lr.log_loss(SCORES, 2), 6) == 2.783272


def test_rounding_on_the_way_gives_the_stated_wrong_values(lr, monkeypatch):
    monkeypatch.setitem(sys.modules, "logistic_regression", lr)
    mistakes = runpy.run_path(str(Path(lr.__file__).with_name("mistakes.py")))
    assert mistakes["rounds_z"](SCORES)[0] == 0.752
    assert round(mistakes["rounds_before_the_log"](SCORES, 2), 3) == 2.781


@pytest.mark.parametrize("spread", [3, 1000])
def test_softmax_and_sigmoid_are_scipys(lr, spread):
    scores = np.append(np.random.default_rng(0).uniform(-spread, spread, 8), [-spread, spread])
    assert_close(lr.softmax(scores), special.softmax(scores))
    assert_close(
        [lr.log_loss(scores, i) for i in range(10)], -special.log_softmax(scores), abs=1e-12
    )
    assert_close(list(map(lr.sigmoid, scores)), special.expit(scores), abs=1e-300)


def test_log_odds_are_scipys(lr):
    probabilities = [1e-12, 0.2, 0.5, 0.999]
    assert_close(list(map(lr.log_odds, probabilities)), special.logit(probabilities))


def test_joint_features_give_the_same_scores_as_the_matrix(lr):
    weights, counts = np.array([[5, 0.5], [3, 2], [-3, 3]]), [1, 2]
    joint = [weights.ravel() @ lr.joint_features(counts, label, 3) for label in range(3)]
    assert joint == lr.label_scores(weights, np.array([counts]))[0].tolist() == [6, 7, 3]


def test_regions_of_bank_and_current_lie_between_the_derived_lines(lr):
    plt.switch_backend("Agg")
    weights = np.array([[5, 0.5, 0], [3, 2, 0], [-3, 3, 0]])
    axes = lr.plot_decision_regions(weights, ["finance", "rivers", "electricity"])
    plt.close(axes.figure)
    finance, rivers, electricity = (dots.get_offsets().tolist() for dots in axes.collections)
    assert len(finance) + len(rivers) + len(electricity) == 121
    assert all(3 * current <= 4 * bank for bank, current in finance)
    assert all(4 * bank <= 3 * current <= 18 * bank for bank, current in rivers)
    assert all(current >= 6 * bank for bank, current in electricity)


def test_losses_are_scikit_learns(lr, features, signs, presidents):
    weights = np.random.default_rng(1).normal(size=(7, 9))
    expected = metrics.log_loss(signs, special.expit(features @ weights[0]), normalize=False)
    assert_close(lr.binary_loss(weights[0], features, signs), expected)
    probabilities = special.softmax(features @ weights.T, axis=1)
    expected = metrics.log_loss(presidents, probabilities, normalize=False)
    penalty = 2 * np.linalg.norm(weights.ravel(), 1)
    assert_close(lr.multinomial_loss(weights, features, presidents, 2.0), expected + penalty)


def test_gradients_agree_with_finite_differences(lr, features, signs, presidents):
    weights = np.random.default_rng(2).normal(size=(7, 9))
    cases = [
        (lr.binary_loss, lr.binary_gradient, weights[0], (features, signs)),
        (lr.multinomial_loss, lr.multinomial_gradient, weights, (features, presidents, 2.0)),
    ]
    for loss, gradient, point, data in cases:

        def flat_loss(w, loss=loss, point=point, data=data):
            return loss(w.reshape(point.shape), *data)

        expected = optimize.approx_fprime(point.ravel(), flat_loss, 1e-7).reshape(point.shape)
        assert_close(gradient(point, *data), expected, abs=1e-4)
        assert_close(lr.numerical_gradient(flat_loss, point), expected, abs=1e-4)


def test_binary_training_reaches_scikit_learns_weights(lr, features, signs):
    model = LogisticRegression(C=np.inf, fit_intercept=False, tol=1e-10).fit(features, signs)
    assert_close(lr.train_binary(features, signs, 0.02, 200), model.coef_[0], abs=1e-6)


def test_penalised_training_reaches_scikit_learns_sparse_weights(lr, features, presidents):
    model = LogisticRegression(
        C=1 / 4, l1_ratio=1, solver="saga", fit_intercept=False, tol=1e-10, max_iter=10_000
    )
    expected = model.set_params(random_state=0).fit(features, presidents).coef_
    weights = lr.train_multinomial(features, presidents, 7, 0.02, 400, penalty=4.0)
    assert_close(weights, expected, abs=1e-6)
    assert np.array_equal(weights == 0, expected == 0)
    assert 0 < np.count_nonzero(weights) < weights.size


def test_the_multinomial_graph_has_the_values_of_its_model_answer(lr):
    weights, x, y = np.array([[1, -1], [-0.5, 1], [-1, 1]]), np.array([[2, 1]]), np.array([1])
    scores = weights @ x[0]
    z = np.exp(scores).sum()
    values = [
        [lr.multinomial_loss(weights, x, y, 0.1)],
        [z],
        [1 / z],
        [special.logsumexp(scores)],
        special.softmax(scores),
        special.softmax(scores) - [0, 1, 0],
        *lr.multinomial_gradient(weights, x, y, 0.1),
    ]
    answer = Path(lr.__file__).with_name("written") / "multinomial_graph.md"
    text = answer.read_text(encoding="utf-8").replace("−", "-")
    for numbers in values:
        assert ", ".join(f"{number:.3f}" for number in numbers) in text
