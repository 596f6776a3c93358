"""Logistic regression"""

import csv
import re
from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.axes import Axes


def read_passages(path: str = "data/passages.csv") -> list[dict[str, str]]:
    """Return the passages, each a dictionary from a column's name to its value."""
    with open(path, encoding="utf-8-sig", newline="") as file:
        reader = csv.DictReader(file)
        if not {"party", "president", "speech", "text"} <= set(reader.fieldnames or ()):
            raise ValueError(f"{path}: its first line must be party,president,speech,text")
        return [row for row in reader if row["text"]]


def split_words(text: str) -> list[str]:
    """Return the text's runs of letters and digits, in order and in their own case."""
    return re.findall(r"[^\W_]+", text)


def stem(word: str) -> str:
    """Return a crude stem in lower case: "Taxes", "taxed" and "taxing" all give "tax"."""
    return re.sub(r"(?<=\w{3})(ing|ed|es|e|(?<!s)s)$", "", word.lower())


def term_frequencies(text: str, vocabulary: Sequence[str]) -> list[int]:
    """Return how often each word of `vocabulary` occurs in the text, in the vocabulary's order.

    The text's words are those of `split_words`, in lower case. The vocabulary is in lower case.
    """
    raise NotImplementedError


def word_presence(text: str, vocabulary: Sequence[str]) -> list[int]:
    """Return 1 for each word of `vocabulary` that occurs in the text, and 0 for each other.

    Words are matched as in `term_frequencies`.
    """
    raise NotImplementedError


def inverse_document_frequencies(texts: Sequence[str], vocabulary: Sequence[str]) -> list[float]:
    """Return log(N / df) for each word of `vocabulary`, or 0 for a word that is in no text.

    N is the number of texts (at least 1), and df is the number of them that contain the word.
    Words are matched as in `term_frequencies`.
    """
    raise NotImplementedError


def capitalised_share(text: str) -> float:
    """Return the share of the text's words whose first character is a capital letter, from 0 to 1.

    The words are those of `split_words`, so numbers count as words. Without words, the share is 0.
    """
    raise NotImplementedError


def contains_phrase(text: str, phrase: str) -> int:
    """Return 1 if the phrase's words occur in the text in order and side by side, and else 0.

    Split both with `split_words`, and ignore the case of both. The phrase has at least one word.
    """
    raise NotImplementedError


def stem_frequencies(text: str, stems: Sequence[str]) -> list[int]:
    """Return how many of the text's words have each of these stems, in the order of `stems`.

    The words are those of `split_words`, and a word's stem is `stem(word)`. The items of `stems`
    are stems already.
    """
    raise NotImplementedError


def add_bias(features: np.ndarray) -> np.ndarray:
    """Return the (n, d) matrix `features` with a last column of ones, of shape (n, d + 1)."""
    raise NotImplementedError


def joint_features(features: Sequence[float], label_index: int, label_count: int) -> list[float]:
    """Return f(x, y): `label_count` blocks side by side, each as long as `features`.

    Block number `label_index`, counted from 0, is a copy of `features`. The rest is zeros.
    """
    raise NotImplementedError


def label_scores(weights: np.ndarray, features: np.ndarray) -> np.ndarray:
    """Return the (n, k) matrix of each example's score for each label.

    `weights` is (k, d), with a row for each label. `features` is (n, d), with a row for each
    example. A score is the dot product of the two rows.
    """
    raise NotImplementedError


def partition_function(scores: Sequence[float]) -> float:
    """Return Z, the sum of exp(score) over a list or vector of scores.

    There is at least one score, and none is above 700, so Z fits in a float.
    """
    raise NotImplementedError


def softmax(scores: Sequence[float]) -> list[float]:
    """Return the probability of each label, given a list or vector of one or more scores.

    The result must be accurate for scores anywhere from -1,000 to 1,000. Don't round, and leave
    `scores` unchanged.
    """
    raise NotImplementedError


def log_loss(scores: Sequence[float], label_index: int) -> float:
    """Return -log P(label number `label_index`), where P is the softmax of the scores.

    Labels are counted from 0. The result must be finite and accurate for scores anywhere from
    -1,000 to 1,000, even where the probability itself is too small for a float. Don't round.
    """
    raise NotImplementedError


def sigmoid(z: float) -> float:
    """Return 1 / (1 + exp(-z)) for one number z, which may be anywhere from -1,000 to 1,000."""
    raise NotImplementedError


def log_odds(p: float) -> float:
    """Return the log-odds of a probability, the inverse of `sigmoid`. `p` is never 0 or 1."""
    raise NotImplementedError


def numerical_gradient(
    function: Callable[[np.ndarray], float], point: np.ndarray, step: float = 1e-5
) -> np.ndarray:
    """Return the gradient of `function` at `point` by central differences, in the point's shape.

    `point` is a vector or matrix of floats, and `function` takes a numpy array of that shape. For
    each entry, compare the function's values with that entry alone raised and lowered by `step`.
    Leave `point` as you found it.
    """
    raise NotImplementedError


def binary_loss(weights: np.ndarray, features: np.ndarray, labels: np.ndarray) -> float:
    """Return the sum (not the mean) over the examples of -log sigmoid(y * score).

    `weights` is (d,), `features` is (n, d), and `labels` is (n,), each y being +1 or -1. The
    result must be finite and accurate for scores anywhere from -1,000 to 1,000.
    """
    raise NotImplementedError


def binary_gradient(weights: np.ndarray, features: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the exact gradient of `binary_loss` with respect to the weights, of shape (d,).

    It must be accurate for scores anywhere from -1,000 to 1,000.
    """
    raise NotImplementedError


def train_binary(
    features: np.ndarray, labels: np.ndarray, learning_rate: float, steps: int
) -> np.ndarray:
    """Return the (d,) weights after exactly `steps` steps of gradient descent on `binary_loss`.

    Start from zeros. Each step uses the gradient over all the examples, times `learning_rate`.
    Add no bias: the caller has, if one is wanted. `steps` may be 0.
    """
    raise NotImplementedError


def multinomial_loss(
    weights: np.ndarray, features: np.ndarray, labels: np.ndarray, penalty: float = 0.0
) -> float:
    """Return the sum of the examples' log losses, plus `penalty` times the weights' L1 norm.

    `weights` is (k, d), `features` is (n, d), and `labels` is (n,), each an index from 0 to k - 1.
    The L1 norm is the sum of the absolute values of all the weights, a bias's included. The result
    must be finite and accurate for scores anywhere from -1,000 to 1,000.
    """
    raise NotImplementedError


def multinomial_gradient(
    weights: np.ndarray, features: np.ndarray, labels: np.ndarray, penalty: float = 0.0
) -> np.ndarray:
    """Return the exact gradient of `multinomial_loss` with respect to the weights, as (k, d).

    Take the derivative of |w| to be 0 where w is 0. The result must be accurate for scores
    anywhere from -1,000 to 1,000.
    """
    raise NotImplementedError


def train_multinomial(
    features: np.ndarray,
    labels: np.ndarray,
    label_count: int,
    learning_rate: float,
    steps: int,
    penalty: float = 0.0,
) -> np.ndarray:
    """Return the (label_count, d) weights after exactly `steps` steps on `multinomial_loss`.

    Start from zeros, and add no bias. Each step has two parts. First descend by `learning_rate`
    times the gradient over all the examples, without the penalty. Then move every weight towards 0
    by `learning_rate * penalty`, stopping at 0 if it would cross. `steps` may be 0, and some
    labels may have no example.
    """
    raise NotImplementedError


def plot_decision_regions(weights: np.ndarray, names: Sequence[str], largest: int = 10) -> Axes:
    """Plot the best label for each pair of counts, on a new figure, and return its Axes.

    `weights` is (k, 3): each label's weights on the count of "bank", on the count of "current" and
    on the bias. `names` holds the k labels. Both counts are whole numbers from 0 to `largest`
    inclusive. Each point (bank, current) goes to the label with the highest score; in a tie, to
    any one of the best.

    Draw each label's points with one call of `scatter`, with the label's name as `label=`. A label
    that wins no point may be left out. Add a legend. Put the word "bank" in the x label and
    "current" in the y label. Don't show or close the figure.
    """
    raise NotImplementedError


def own_features(text: str) -> list[float]:
    """Return from 1 to 10 numbers of your own choosing that tell older speeches from newer ones.

    `text` is a passage of about 250 words. Every passage must give the same number of features,
    all finite. Compute them from `text` alone, and read no file. They are centred and scaled for
    you, and a bias is added.
    """
    raise NotImplementedError
