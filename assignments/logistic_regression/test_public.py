from math import log

import logistic_regression as lr
import numpy as np
import pytest

from fairmark import assert_close

ADVERT = "AMAZING SALE! Black Friday sale: 30% Off!"
VOCABULARY = ["amazing", "awesome", "big", "friday", "off", "deal", "sale", "30"]
COUNTS = [1, 0, 0, 1, 1, 0, 2, 1]
SCORES = [3, 1, 0.5, 0.1, 0.1]
TOPICS = ["finance", "rivers", "electricity"]
TOPIC_WEIGHTS = [[5, 0.5], [3, 2], [-3, 3]]


@pytest.fixture
def features():
    """Two examples with three features each."""
    return np.array([[1.0, 2.0, 0.0], [3.0, 0.0, 1.0]])


@pytest.mark.question("term_frequencies")
def test_frequencies_of_the_advert():
    """counts the words of the advert"""
    assert_close(lr.term_frequencies(ADVERT, VOCABULARY), COUNTS)


@pytest.mark.question("word_presence")
def test_presence_in_the_advert():
    """marks the words of the advert"""
    assert_close(lr.word_presence(ADVERT, VOCABULARY), [1, 0, 0, 1, 1, 0, 1, 1])


@pytest.mark.question("inverse_document_frequencies")
def test_idf_of_three_texts():
    """gives rarer words a higher value"""
    texts = ["The sale, the SALE!", "The big sale", "The end"]
    found = lr.inverse_document_frequencies(texts, ["the", "sale", "big", "deal"])
    assert_close(found, [0, log(3 / 2), log(3), 0])


@pytest.mark.question("capitalised_share")
def test_capitals_of_the_advert():
    """finds that five of the advert's seven words are capitalised"""
    assert_close(lr.capitalised_share(ADVERT), 5 / 7)


@pytest.mark.question("contains_phrase")
def test_phrases_of_the_advert():
    """finds a phrase only when its words are in order"""
    assert lr.contains_phrase(ADVERT, "black friday") == 1
    assert lr.contains_phrase(ADVERT, "friday black") == 0


@pytest.mark.question("stem_frequencies")
def test_stems_of_a_sentence():
    """counts the forms of a word together"""
    found = lr.stem_frequencies("Taxes rose: we taxed jobs by taxing work.", ["job", "tax", "cut"])
    assert_close(found, [1, 3, 0])


@pytest.mark.question("add_bias")
def test_bias_of_two_examples(features):
    """adds a last column of ones"""
    assert_close(lr.add_bias(features), [[1, 2, 0, 1], [3, 0, 1, 1]])


@pytest.mark.question("joint_features")
def test_forty_joint_features():
    """makes 40 features from eight counts and five labels"""
    assert_close(lr.joint_features(list(COUNTS), 1, 5), [0] * 8 + COUNTS + [0] * 24)


@pytest.mark.question("label_scores")
def test_scores_of_three_topics():
    """scores two texts for finance, rivers and electricity"""
    found = lr.label_scores(np.array(TOPIC_WEIGHTS), np.array([[1.0, 2.0], [0.0, 1.0]]))
    assert_close(found, [[6, 7, 3], [0.5, 2, 3]])


@pytest.mark.question("partition_function")
def test_z_of_the_example():
    """finds Z for the worked example"""
    assert_close(lr.partition_function(list(SCORES)), 26.66288, rel=1e-6)


@pytest.mark.question("softmax")
def test_softmax_of_the_example():
    """finds the probabilities of the worked example"""
    expected = [0.753315, 0.101950, 0.061836, 0.041450, 0.041450]
    assert_close(lr.softmax(list(SCORES)), expected, rel=2e-5)


@pytest.mark.question("softmax")
def test_softmax_of_large_scores():
    """does not overflow on scores of 1,000"""
    assert_close(lr.softmax([1000.0, 1000.0]), [0.5, 0.5])


@pytest.mark.question("log_loss")
def test_loss_of_the_example():
    """finds the loss for the third label of the worked example"""
    assert_close(lr.log_loss(list(SCORES), 2), 2.783272, rel=1e-6)


@pytest.mark.question("log_loss")
def test_loss_of_a_hopeless_label():
    """stays finite when the label's probability underflows"""
    assert_close(lr.log_loss([1000.0, 0.0], 1), 1000.0)


@pytest.mark.question("sigmoid")
def test_sigmoid_of_small_numbers():
    """turns log-odds into probabilities"""
    assert_close([lr.sigmoid(0.0), lr.sigmoid(log(3))], [0.5, 0.75])


@pytest.mark.question("log_odds")
def test_log_odds_of_three_to_one():
    """turns probabilities into log-odds"""
    assert_close([lr.log_odds(0.5), lr.log_odds(0.75)], [0, log(3)])


@pytest.mark.question("numerical_gradient")
def test_gradient_of_a_bowl():
    """finds the gradient of a² + 3ab at (1, 2)"""
    found = lr.numerical_gradient(lambda w: w[0] ** 2 + 3 * w[0] * w[1], np.array([1.0, 2.0]))
    assert_close(found, [8, 3], rel=1e-7)


@pytest.mark.question("binary_loss")
def test_binary_loss_of_two_examples(features):
    """adds up the losses of two examples"""
    found = lr.binary_loss(np.array([0, log(3) / 2, log(4)]), features, np.array([1, -1]))
    assert_close(found, -log(3 / 4) - log(1 / 5))


@pytest.mark.question("binary_gradient")
def test_binary_gradient_of_two_examples(features):
    """adds up the gradients of two examples"""
    found = lr.binary_gradient(np.array([0, log(3) / 2, log(4)]), features, np.array([1, -1]))
    assert_close(found, [2.15, -0.5, 0.8])


@pytest.mark.question("train_binary")
def test_one_binary_step(features):
    """takes one step downhill from zero"""
    assert_close(lr.train_binary(features, np.array([1, -1]), 0.1, 1), [-0.1, 0.1, -0.05])


@pytest.mark.question("multinomial_loss")
def test_multinomial_loss_of_two_examples(features):
    """adds the penalty to the losses of two examples"""
    weights = np.array([[0, 0, log(2)], [0, 0, -log(2)]])
    found = lr.multinomial_loss(weights, features, np.array([0, 1]), penalty=0.5)
    assert_close(found, -log(1 / 2) - log(1 / 5) + log(2))


@pytest.mark.question("multinomial_gradient")
def test_multinomial_gradient_of_two_examples(features):
    """adds the penalty's gradient to those of two examples"""
    weights = np.array([[0, 0, log(2)], [0, 0, -log(2)]])
    found = lr.multinomial_gradient(weights, features, np.array([0, 1]), penalty=0.5)
    assert_close(found, [[1.9, -1, 1.3], [-1.9, 1, -1.3]])


@pytest.mark.question("train_multinomial")
def test_one_multinomial_step(features):
    """takes one step downhill, then shrinks the weights"""
    found = lr.train_multinomial(features, np.array([0, 1]), 2, 0.1, 1, penalty=0.6)
    assert_close(found, [[-0.04, 0.04, 0], [0.04, -0.04, 0]])


@pytest.mark.question("plot_decision_regions")
def test_regions_of_three_topics(regions):
    """plots the best topic for counts of 0 and 1"""
    weights = np.array([[5, 0.5, 0], [3, 2, 1], [-3, 3, 0.5]])
    found = regions(lr.plot_decision_regions(weights, list(TOPICS), largest=1))
    assert found == [(0, 0, "rivers"), (0, 1, "electricity"), (1, 0, "finance"), (1, 1, "rivers")]


@pytest.mark.question("plot_decision_regions")
def test_regions_are_labelled():
    """labels both axes, and has a legend"""
    axes = lr.plot_decision_regions(np.eye(3), list(TOPICS), largest=2)
    assert "bank" in axes.get_xlabel().lower(), 'the x label must hold the word "bank"'
    assert "current" in axes.get_ylabel().lower(), 'the y label must hold the word "current"'
    assert axes.get_legend() is not None or axes.get_figure().legends, "there is no legend"


@pytest.mark.question("own_features", weight=0)
def test_own_features_have_one_shape():
    """gives each passage the same number of finite features, from 1 to 10"""
    vectors = [lr.own_features(row["text"]) for row in lr.read_passages()[::100]]
    assert len({len(vector) for vector in vectors}) == 1, "the passages' vectors differ in length"
    assert 1 <= len(vectors[0]) <= 10, "there must be from 1 to 10 features"
    assert np.isfinite(np.array(vectors, dtype=float)).all(), "a feature is not finite"
