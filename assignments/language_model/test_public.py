"""Checks on the handout's worked example, and on the files in data/."""

from math import inf, log
from pathlib import Path, PureWindowsPath

import language_model as lm
import pytest

from fairmark import assert_close


@pytest.fixture
def unigram_counts():
    return {"<UNK>": 1, "<s>": 4, "</s>": 4, "THE": 4, "SAT": 3, "CAT": 3, "DOG": 1}


@pytest.fixture
def bigram_counts():
    return {
        "<UNK>": {"</s>": 1},
        "<s>": {"THE": 4},
        "THE": {"CAT": 3, "DOG": 1},
        "SAT": {"</s>": 3},
        "CAT": {"<UNK>": 1, "SAT": 2},
        "DOG": {"SAT": 1},
    }


@pytest.fixture
def unigrams():
    return {
        "<UNK>": 0.05,
        "<s>": 0.2,
        "</s>": 0.2,
        "THE": 0.2,
        "SAT": 0.15,
        "CAT": 0.15,
        "DOG": 0.05,
    }


@pytest.fixture
def bigrams():
    return {
        "<UNK>": {"</s>": 1.0},
        "<s>": {"THE": 1.0},
        "THE": {"CAT": 3 / 4, "DOG": 1 / 4},
        "SAT": {"</s>": 1.0},
        "CAT": {"<UNK>": 1 / 3, "SAT": 2 / 3},
        "DOG": {"SAT": 1.0},
    }


def load_data(*paths):
    """Call your load_data, and explain if it looks for one of the files in another folder."""
    __tracebackhide__ = True
    try:
        return lm.load_data(*paths)
    except FileNotFoundError as error:
        missing = PureWindowsPath(str(error.filename))  # It reads both kinds of slash.
        if missing.name not in [Path(path).name for path in paths]:
            raise
    pytest.fail(
        f"it looks for {missing.name} in another folder. Open the paths just as they are given: "
        "the grader has no folder of your computer or Drive, and no paths with backslashes."
    )


@pytest.mark.question("load_data")
def test_load_the_example(tmp_path, bigram_counts, unigram_counts):
    """reads the worked example's three files"""
    files = {
        "bigram.txt": "1\t3\t1\n2\t4\t4\n4\t6\t3\n4\t7\t1\n5\t3\t3\n6\t1\t1\n6\t5\t2\n7\t5\t1\n",
        "unigram.txt": "1\n4\n4\n4\n3\n3\n1\n",
        "vocab.txt": "<UNK>\n<s>\n</s>\nTHE\nSAT\nCAT\nDOG\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    paths = [str(tmp_path / name) for name in files]
    assert_close(load_data(*paths), (bigram_counts, unigram_counts))


@pytest.mark.question("load_data")
def test_load_the_data_folder():
    """finds a count for every word in data/vocab.txt"""
    vocabulary = Path("data/vocab.txt").read_text(encoding="utf-8").split()
    _, unigram_dict = load_data("data/bigram.txt", "data/unigram.txt", "data/vocab.txt")
    assert_close(set(unigram_dict), set(vocabulary))


@pytest.mark.question("compute_unigram_probabilities")
def test_unigrams_of_the_example(unigram_counts, unigrams):
    """estimates the worked example's unigram model"""
    assert_close(lm.compute_unigram_probabilities(unigram_counts), unigrams)


@pytest.mark.question("compute_bigram_probabilities")
def test_bigrams_of_the_example(bigram_counts, bigrams):
    """estimates the worked example's bigram model"""
    assert_close(lm.compute_bigram_probabilities(bigram_counts), bigrams)


@pytest.mark.question("compute_sentence_log_likelihood")
def test_sentence_that_was_seen(unigrams, bigrams):
    """scores THE CAT SAT under both models"""
    result = lm.compute_sentence_log_likelihood("THE CAT SAT", unigrams, bigrams)
    assert_close(result, (log(0.0045), log(0.5)))


@pytest.mark.question("compute_sentence_log_likelihood")
def test_sentence_with_an_unknown_word(unigrams, bigrams):
    """reads RAN in THE CAT RAN as <UNK>"""
    result = lm.compute_sentence_log_likelihood("THE CAT RAN", unigrams, bigrams)
    assert_close(result, (log(0.0015), log(0.25)))


@pytest.mark.question("compute_sentence_log_likelihood")
def test_sentence_with_an_unseen_bigram(unigrams, bigrams):
    """gives THE DOG RAN a bigram log-likelihood of -inf"""
    result = lm.compute_sentence_log_likelihood("THE DOG RAN", unigrams, bigrams)
    assert_close(result, (log(0.0005), -inf))


@pytest.mark.question("compute_mixed_likelihood")
def test_mixture_with_an_unseen_bigram(unigrams, bigrams):
    """mixes the two models for THE DOG RAN, with λ = 0.2"""
    result = lm.compute_mixed_likelihood("THE DOG RAN", 0.2, unigrams, bigrams)
    assert_close(result, log(0.84 * 0.21 * 0.01))


@pytest.mark.question("compute_mixed_likelihood")
def test_mixture_without_the_unigram_model(unigrams, bigrams):
    """gives THE DOG RAN a log-likelihood of -inf when λ = 0"""
    assert_close(lm.compute_mixed_likelihood("THE DOG RAN", 0.0, unigrams, bigrams), -inf)


@pytest.mark.question("plot_and_get_optimal_lambda", weight=2)
def test_best_lambda_of_the_example(unigrams, bigrams):
    """finds the best λ for THE DOG RAN"""
    assert_close(lm.plot_and_get_optimal_lambda("THE DOG RAN", unigrams, bigrams), 0.42, abs=1e-6)


@pytest.mark.question("plot_and_get_optimal_lambda")
def test_best_lambda_of_nonsense(unigrams, bigrams):
    """finds the best λ for SAT THE, whose bigrams are both unseen"""
    assert_close(lm.plot_and_get_optimal_lambda("SAT THE", unigrams, bigrams), 1.0, abs=1e-6)


@pytest.mark.question("words_starting_with")
def test_words_starting_with_c():
    """lists the words that start with C, alphabetically"""
    unigrams = {"CAT": 0.2, "COW": 0.3, "DUCK": 0.4, "CAMEL": 0.1}
    expected = [("CAMEL", 0.1), ("CAT", 0.2), ("COW", 0.3)]
    assert_close(lm.words_starting_with("C", unigrams), expected)


@pytest.mark.question("most_likely_successors")
def test_successors_of_cat(bigrams):
    """lists what follows CAT, likeliest first"""
    assert_close(lm.most_likely_successors("CAT", bigrams), [("SAT", 2 / 3), ("<UNK>", 1 / 3)])


@pytest.mark.question("most_likely_successors")
def test_likeliest_successor_of_the(bigrams):
    """keeps only the likeliest word after THE when k = 1"""
    assert_close(lm.most_likely_successors("THE", bigrams, k=1), [("CAT", 0.75)])
