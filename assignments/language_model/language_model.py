"""Unigram and bigram language models"""

def load_data(
    relative_bigram_path: str, relative_unigram_path: str, relative_vocab_path: str
) -> tuple[dict[str, dict[str, int]], dict[str, int]]:
    """Read the three files and return (bigram_dict, unigram_dict).

    Open each path just as it is given. The files may have any number of lines, and the last
    line may or may not end in a line break.

    - The vocabulary file has one word on each line. The markers <UNK>, <s> and </s> are words
      like any other, here and in every function below. Keep each word's letter case.
    - The unigram file has one count on each line, for the word on that line of the vocabulary.
    - The bigram file has lines "i<TAB>j<TAB>count", in any order: the word on line i of the
      vocabulary was followed `count` times by the word on line j. The first line is line 1.
      No pair is listed twice.

    unigram_dict is {word: count}, with every word of the vocabulary.
    bigram_dict is {word: {next_word: count}}, with only the pairs that the file lists. A word
    that nothing ever followed is not one of its keys.
    """
    raise NotImplementedError


def compute_unigram_probabilities(unigram_dict: dict[str, int]) -> dict[str, float]:
    """Return {word: P(word)}, the maximum-likelihood estimate from {word: count}.

    Every key of unigram_dict counts and is in the result, the markers too. At least one count
    is positive. Don't smooth or round: a count of 0 gives a probability of 0.
    """
    raise NotImplementedError


def compute_bigram_probabilities(
    bigram_dict: dict[str, dict[str, int]],
) -> dict[str, dict[str, float]]:
    """Return {word: {next_word: P(next_word | word)}}, the maximum-likelihood estimate.

    bigram_dict is {word: {next_word: count}}, with positive counts. Each word's inner
    dictionary, its row, becomes a distribution of its own. The result has the same keys as
    bigram_dict at both levels. Don't smooth or round.
    """
    raise NotImplementedError


def compute_sentence_log_likelihood(
    sentence: str,
    unigram_probabilities: dict[str, float],
    bigram_probabilities: dict[str, dict[str, float]],
) -> tuple[float, float]:
    """Return the sentence's log-likelihoods as a pair: (unigram model, bigram model).

    - The sentence is one or more upper-case words, separated by single spaces.
    - A word that is not a key of unigram_probabilities is read as <UNK>.
    - Only the sentence's own words are scored: neither <s> nor </s> adds a term. In the bigram
      model, the first word follows <s>.
    - A pair that bigram_probabilities lacks is unseen, and has probability 0. After a word that
      has no row there, every pair is unseen.
    - A word may have the unigram probability 0, and so may <UNK>.
    - Logarithms are natural, and the logarithm of 0 is -inf.
    - The result must be accurate for a sentence of thousands of words.
    """
    raise NotImplementedError


def compute_mixed_likelihood(
    sentence: str,
    lambda_val: float,
    unigram_probabilities: dict[str, float],
    bigram_probabilities: dict[str, dict[str, float]],
) -> float:
    """Return the sentence's log-likelihood under the mixture of the two models.

    With λ = lambda_val, anywhere from 0 to 1 inclusive, each word has the probability

        λ · P(word) + (1 − λ) · P(word | previous word).

    All the rules of compute_sentence_log_likelihood hold here too. In particular, an unseen
    pair has P(word | previous word) = 0, and the logarithm of 0 is -inf.
    """
    raise NotImplementedError


def plot_and_get_optimal_lambda(
    sentence: str,
    unigram_probabilities: dict[str, float],
    bigram_probabilities: dict[str, dict[str, float]],
) -> float:
    """Return the λ among 0.00, 0.01, ..., 1.00 that gives the sentence its highest likelihood.

    The likelihood is that of compute_mixed_likelihood. If several values tie, return any one.

    Plotting the log-likelihood against λ is optional and earns no points. You may show or save
    the figure.
    """
    raise NotImplementedError


def words_starting_with(
    prefix: str, unigram_probabilities: dict[str, float]
) -> list[tuple[str, float]]:
    """Return a list of (word, P(word)) for the words that start with prefix, alphabetically.

    The prefix is one or more upper-case letters, and a word starts with itself. Alphabetical
    order is the order in which Python compares strings. If no word fits, the list is empty.
    """
    raise NotImplementedError


def most_likely_successors(
    word: str, bigram_probabilities: dict[str, dict[str, float]], k: int = 10
) -> list[tuple[str, float]]:
    """Return a list of (next_word, P(next_word | word)) for the k likeliest, likeliest first.

    k is at least 1. <UNK> and </s> are successors like any other. Ties may be broken in any
    way. If fewer than k words were seen after `word`, return them all. If `word` has no row in
    bigram_probabilities, return an empty list: don't read it as <UNK>.
    """
    raise NotImplementedError
