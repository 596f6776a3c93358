"""Wrong versions of each function, as students write them, with the hint that each one earns."""

import math
from itertools import pairwise
from pathlib import Path

from language_model import (
    compute_mixed_likelihood,
    compute_sentence_log_likelihood,
    load_data,
    most_likely_successors,
    plot_and_get_optimal_lambda,
)

from fairmark import mistake

GRID = [step / 100 for step in range(101)]


def _log(p):
    return math.log(p) if p > 0 else -math.inf


def _words(sentence, unigrams):
    return [word if word in unigrams else "<UNK>" for word in sentence.split()]


def _steps(sentence, unigrams, bigrams, start="<s>"):
    pairs = pairwise([start, *_words(sentence, unigrams)])
    return [(unigrams[word], bigrams.get(previous, {}).get(word, 0)) for previous, word in pairs]


def _score(steps):
    return sum(_log(u) for u, _ in steps), sum(_log(b) for _, b in steps)


def _mix(steps, weight):
    return sum(_log(weight * u + (1 - weight) * b) for u, b in steps)


def _curve(grid, sentence, unigrams, bigrams):
    return {w: compute_mixed_likelihood(sentence, w, unigrams, bigrams) for w in grid}


def _best(curve):
    return max(curve, key=curve.get)


FROM_UNKNOWN = "The first word follows <s>. You are scoring it as if it followed <UNK>."
LOG_OF_ZERO = "math.log(0) raises an error. Test for a probability of 0, and use -inf for it."
UNIGRAM_LOG_OF_ZERO = "A word's unigram probability can be 0 too, and math.log(0) raises an error."
NEVER_OCCURS = "Don't skip a word whose unigram probability is 0: it makes the log-likelihood -inf."
UNDERFLOW = "A long product of probabilities underflows to 0. Add up their logarithms instead."
MISSING_PAIR = "An unseen pair isn't in the dictionary. Look it up with a default of 0."
MISSING_ROW = "A word may have no row in bigram_probabilities. Every pair after it is then unseen."
NOT_IN_VOCABULARY = "Replace each word that isn't in the vocabulary by <UNK> before you look it up."
RETURNS_NOTHING = "The function returns None. Printing an answer doesn't return it: use `return`."
WRONG_MODEL = "λ weighs the unigram model here, and 1 − λ the bigram model."
OTHER_BASE = "Use the natural logarithm, not the one to base {}."


# load_data


@mistake("load_data", hint="The bigram file counts lines from 1, but Python's lists count from 0.")
def counts_lines_from_zero(relative_bigram_path, relative_unigram_path, relative_vocab_path):
    _, unigram_dict = load_data(relative_bigram_path, relative_unigram_path, relative_vocab_path)
    vocabulary, bigram_dict = list(unigram_dict), {}
    for line in Path(relative_bigram_path).read_text(encoding="utf-8").splitlines():
        i, j, count = map(int, line.split())
        bigram_dict.setdefault(vocabulary[i], {})[vocabulary[j]] = count
    return bigram_dict, unigram_dict


@mistake("load_data", hint="Read the files that the arguments name, not always those in data/.")
def ignores_the_paths(relative_bigram_path, relative_unigram_path, relative_vocab_path):
    return load_data("data/bigram.txt", "data/unigram.txt", "data/vocab.txt")


@mistake("load_data", hint="Return bigram_dict first and unigram_dict second.")
def returns_unigrams_first(relative_bigram_path, relative_unigram_path, relative_vocab_path):
    return load_data(relative_bigram_path, relative_unigram_path, relative_vocab_path)[::-1]


@mistake("load_data", hint="A word that nothing followed has no key in bigram_dict at all.")
def keeps_empty_rows(relative_bigram_path, relative_unigram_path, relative_vocab_path):
    rows, counts = load_data(relative_bigram_path, relative_unigram_path, relative_vocab_path)
    return {word: rows.get(word, {}) for word in counts}, counts


# compute_unigram_probabilities


@mistake(
    "compute_unigram_probabilities",
    hint="Divide by the total of the counts, not by the number of different words.",
)
def divides_by_the_vocabulary_size(unigram_dict):
    return {word: count / len(unigram_dict) for word, count in unigram_dict.items()}


@mistake(
    "compute_unigram_probabilities",
    hint="Don't smooth: the maximum-likelihood estimate uses the counts as they are.",
)
def adds_one(unigram_dict):
    total = sum(unigram_dict.values()) + len(unigram_dict)
    return {word: (count + 1) / total for word, count in unigram_dict.items()}


# compute_bigram_probabilities


@mistake(
    "compute_bigram_probabilities",
    hint="That is the joint probability of the pair. Divide each row by its own total.",
)
def divides_by_the_grand_total(bigram_dict):
    total = sum(sum(row.values()) for row in bigram_dict.values())
    return {word: {w: n / total for w, n in row.items()} for word, row in bigram_dict.items()}


@mistake(
    "compute_bigram_probabilities",
    hint="Divide by the total of the row's counts, not by the number of its entries.",
)
def divides_by_the_row_length(bigram_dict):
    return {word: {w: n / len(row) for w, n in row.items()} for word, row in bigram_dict.items()}


# compute_sentence_log_likelihood


@mistake(
    "compute_sentence_log_likelihood",
    hint="Don't skip an unseen bigram: its probability is 0, which makes the log-likelihood -inf.",
)
def skips_unseen_bigrams(sentence, unigram_probabilities, bigram_probabilities):
    steps = _steps(sentence, unigram_probabilities, bigram_probabilities)
    return _score([(u, b or 1) for u, b in steps])


@mistake("compute_sentence_log_likelihood", hint=NEVER_OCCURS)
def skips_words_that_never_occur(sentence, unigram_probabilities, bigram_probabilities):
    steps = _steps(sentence, unigram_probabilities, bigram_probabilities)
    return _score([(u or 1, b) for u, b in steps])


@mistake("compute_sentence_log_likelihood", hint=UNIGRAM_LOG_OF_ZERO)
def expects_every_word_to_occur(sentence, unigram_probabilities, bigram_probabilities):
    steps = _steps(sentence, unigram_probabilities, bigram_probabilities)
    return sum(math.log(u) for u, _ in steps), _score(steps)[1]


@mistake("compute_sentence_log_likelihood", hint=FROM_UNKNOWN)
def starts_from_unknown(sentence, unigram_probabilities, bigram_probabilities):
    return _score(_steps(sentence, unigram_probabilities, bigram_probabilities, start="<UNK>"))


@mistake(
    "compute_sentence_log_likelihood",
    hint="The bigram model scores the first word too, as the successor of <s>.",
)
def leaves_out_the_first_bigram(sentence, unigram_probabilities, bigram_probabilities):
    steps = _steps(sentence, unigram_probabilities, bigram_probabilities)
    return _score(steps)[0], _score(steps[1:])[1]


@mistake("compute_sentence_log_likelihood", hint="Score only the sentence's words, and not </s>.")
def scores_the_end_marker(sentence, unigram_probabilities, bigram_probabilities):
    return _score(_steps(sentence + " </s>", unigram_probabilities, bigram_probabilities))


@mistake("compute_sentence_log_likelihood", hint=LOG_OF_ZERO)
def takes_the_log_of_zero(sentence, unigram_probabilities, bigram_probabilities):
    steps = _steps(sentence, unigram_probabilities, bigram_probabilities)
    return sum(math.log(u) for u, _ in steps), sum(math.log(b) for _, b in steps)


@mistake("compute_sentence_log_likelihood", hint=MISSING_PAIR)
def looks_up_unseen_pairs(sentence, unigram_probabilities, bigram_probabilities):
    pairs = pairwise(["<s>", *_words(sentence, unigram_probabilities)])
    return _score([(unigram_probabilities[w], bigram_probabilities[v][w]) for v, w in pairs])


@mistake("compute_sentence_log_likelihood", hint=MISSING_ROW)
def expects_every_row(sentence, unigram_probabilities, bigram_probabilities):
    pairs = pairwise(["<s>", *_words(sentence, unigram_probabilities)])
    return _score([(unigram_probabilities[w], bigram_probabilities[v].get(w, 0)) for v, w in pairs])


@mistake("compute_sentence_log_likelihood", hint=NOT_IN_VOCABULARY)
def looks_up_unknown_words(sentence, unigram_probabilities, bigram_probabilities):
    unigram = sum(_log(unigram_probabilities[word]) for word in sentence.split())
    return unigram, _score(_steps(sentence, unigram_probabilities, bigram_probabilities))[1]


@mistake("compute_sentence_log_likelihood", hint=UNDERFLOW)
def takes_the_log_of_a_product(sentence, unigram_probabilities, bigram_probabilities):
    steps = _steps(sentence, unigram_probabilities, bigram_probabilities)
    return _log(math.prod(u for u, _ in steps)), _log(math.prod(b for _, b in steps))


@mistake("compute_sentence_log_likelihood", hint=OTHER_BASE.format(2))
def uses_base_two(sentence, unigram_probabilities, bigram_probabilities):
    scores = compute_sentence_log_likelihood(sentence, unigram_probabilities, bigram_probabilities)
    return tuple(score / math.log(2) for score in scores)


@mistake("compute_sentence_log_likelihood", hint=OTHER_BASE.format(10))
def uses_base_ten(sentence, unigram_probabilities, bigram_probabilities):
    scores = compute_sentence_log_likelihood(sentence, unigram_probabilities, bigram_probabilities)
    return tuple(score / math.log(10) for score in scores)


@mistake("compute_sentence_log_likelihood", hint=RETURNS_NOTHING)
def prints_the_scores(sentence, unigram_probabilities, bigram_probabilities):
    print(compute_sentence_log_likelihood(sentence, unigram_probabilities, bigram_probabilities))


# compute_mixed_likelihood


@mistake("compute_mixed_likelihood", hint=WRONG_MODEL)
def weighs_the_wrong_model(sentence, lambda_val, unigram_probabilities, bigram_probabilities):
    steps = _steps(sentence, unigram_probabilities, bigram_probabilities)
    return _mix([(b, u) for u, b in steps], lambda_val)


@mistake(
    "compute_mixed_likelihood",
    hint="Mix the two probabilities of each word, then take the logarithm. Don't mix logarithms.",
)
def mixes_the_logarithms(sentence, lambda_val, unigram_probabilities, bigram_probabilities):
    unigram, bigram = _score(_steps(sentence, unigram_probabilities, bigram_probabilities))
    return lambda_val * unigram + (1 - lambda_val) * bigram


@mistake(
    "compute_mixed_likelihood",
    hint="Don't skip a word whose bigram is unseen: it still has the probability λ · P(word).",
)
def mixture_skips_unseen_bigrams(sentence, lambda_val, unigram_probabilities, bigram_probabilities):
    steps = _steps(sentence, unigram_probabilities, bigram_probabilities)
    return _mix([(u, b) for u, b in steps if b], lambda_val)


@mistake("compute_mixed_likelihood", hint=NEVER_OCCURS)
def mixture_skips_impossible_words(
    sentence, lambda_val, unigram_probabilities, bigram_probabilities
):
    steps = _steps(sentence, unigram_probabilities, bigram_probabilities)
    return _mix([(u, b) for u, b in steps if u], lambda_val)


@mistake("compute_mixed_likelihood", hint=FROM_UNKNOWN)
def mixture_starts_from_unknown(sentence, lambda_val, unigram_probabilities, bigram_probabilities):
    return _mix(_steps(sentence, unigram_probabilities, bigram_probabilities, "<UNK>"), lambda_val)


@mistake("compute_mixed_likelihood", hint=LOG_OF_ZERO)
def mixture_takes_log_of_zero(sentence, lambda_val, unigram_probabilities, bigram_probabilities):
    steps = _steps(sentence, unigram_probabilities, bigram_probabilities)
    return sum(math.log(lambda_val * u + (1 - lambda_val) * b) for u, b in steps)


@mistake("compute_mixed_likelihood", hint=MISSING_ROW)
def mixture_expects_every_row(sentence, lambda_val, unigram_probabilities, bigram_probabilities):
    pairs = pairwise(["<s>", *_words(sentence, unigram_probabilities)])
    steps = [(unigram_probabilities[w], bigram_probabilities[v].get(w, 0)) for v, w in pairs]
    return _mix(steps, lambda_val)


@mistake("compute_mixed_likelihood", hint=UNDERFLOW)
def mixture_multiplies_first(sentence, lambda_val, unigram_probabilities, bigram_probabilities):
    steps = _steps(sentence, unigram_probabilities, bigram_probabilities)
    return _log(math.prod(lambda_val * u + (1 - lambda_val) * b for u, b in steps))


@mistake("compute_mixed_likelihood", hint="Despite its name, this returns a log-likelihood.")
def mixture_returns_a_product(sentence, lambda_val, unigram_probabilities, bigram_probabilities):
    steps = _steps(sentence, unigram_probabilities, bigram_probabilities)
    return math.prod(lambda_val * u + (1 - lambda_val) * b for u, b in steps)


@mistake("compute_mixed_likelihood", hint=OTHER_BASE.format(2))
def mixture_uses_base_two(sentence, lambda_val, unigram_probabilities, bigram_probabilities):
    steps = _steps(sentence, unigram_probabilities, bigram_probabilities)
    return _mix(steps, lambda_val) / math.log(2)


@mistake("compute_mixed_likelihood", hint=OTHER_BASE.format(10))
def mixture_uses_base_ten(sentence, lambda_val, unigram_probabilities, bigram_probabilities):
    steps = _steps(sentence, unigram_probabilities, bigram_probabilities)
    return _mix(steps, lambda_val) / math.log(10)


# plot_and_get_optimal_lambda


@mistake(
    "plot_and_get_optimal_lambda",
    hint="Steps of 0.01 from 0 to 1 make 101 points. With 100 points, the steps are 1/99.",
)
def spreads_a_hundred_points(sentence, unigram_probabilities, bigram_probabilities):
    grid = [step / 99 for step in range(100)]
    return _best(_curve(grid, sentence, unigram_probabilities, bigram_probabilities))


@mistake("plot_and_get_optimal_lambda", hint="Your search stops at 0.99. Try λ = 1 as well.")
def stops_short_of_one(sentence, unigram_probabilities, bigram_probabilities):
    return _best(_curve(GRID[:-1], sentence, unigram_probabilities, bigram_probabilities))


@mistake("plot_and_get_optimal_lambda", hint="Your search starts at 0.01. Try λ = 0 as well.")
def starts_above_zero(sentence, unigram_probabilities, bigram_probabilities):
    return _best(_curve(GRID[1:], sentence, unigram_probabilities, bigram_probabilities))


@mistake("plot_and_get_optimal_lambda", hint="Search in steps of 0.01, not 0.1.")
def steps_by_a_tenth(sentence, unigram_probabilities, bigram_probabilities):
    return _best(_curve(GRID[::10], sentence, unigram_probabilities, bigram_probabilities))


@mistake("plot_and_get_optimal_lambda", hint=WRONG_MODEL)
def searches_the_wrong_weight(sentence, unigram_probabilities, bigram_probabilities):
    return 1 - plot_and_get_optimal_lambda(sentence, unigram_probabilities, bigram_probabilities)


@mistake("plot_and_get_optimal_lambda", hint="Return the best λ, not its position in the list.")
def returns_the_position(sentence, unigram_probabilities, bigram_probabilities):
    best = plot_and_get_optimal_lambda(sentence, unigram_probabilities, bigram_probabilities)
    return GRID.index(best)


@mistake("plot_and_get_optimal_lambda", hint="Return the best λ, not its log-likelihood.")
def returns_the_height(sentence, unigram_probabilities, bigram_probabilities):
    return max(_curve(GRID, sentence, unigram_probabilities, bigram_probabilities).values())


@mistake("plot_and_get_optimal_lambda", hint=RETURNS_NOTHING)
def prints_the_best_lambda(sentence, unigram_probabilities, bigram_probabilities):
    print(plot_and_get_optimal_lambda(sentence, unigram_probabilities, bigram_probabilities))


# words_starting_with


@mistake("words_starting_with", hint="Sort the words: the dictionary's order isn't alphabetical.")
def leaves_the_words_unsorted(prefix, unigram_probabilities):
    return [(word, p) for word, p in unigram_probabilities.items() if word.startswith(prefix)]


@mistake("words_starting_with", hint="The prefix may have more than one letter.")
def compares_one_letter(prefix, unigram_probabilities):
    return sorted((word, p) for word, p in unigram_probabilities.items() if word[0] == prefix)


@mistake("words_starting_with", hint="The prefix must be at the start of the word, not just in it.")
def matches_anywhere(prefix, unigram_probabilities):
    return sorted((word, p) for word, p in unigram_probabilities.items() if prefix in word)


# most_likely_successors


@mistake("most_likely_successors", hint="<UNK> is a successor like any other. Keep it in the list.")
def drops_unknown(word, bigram_probabilities, k=10):
    ranked = most_likely_successors(word, bigram_probabilities, k + 1)
    return [pair for pair in ranked if pair[0] != "<UNK>"][:k]


@mistake("most_likely_successors", hint="You have the least likely first. Sort the other way.")
def sorts_upwards(word, bigram_probabilities, k=10):
    return sorted(bigram_probabilities.get(word, {}).items(), key=lambda pair: pair[1])[:k]


@mistake("most_likely_successors", hint="Return k successors, not always ten.")
def ignores_k(word, bigram_probabilities, k=10):
    return most_likely_successors(word, bigram_probabilities)


@mistake("most_likely_successors", hint="Return an empty list for a word that has no row.")
def successors_expect_a_row(word, bigram_probabilities, k=10):
    return sorted(bigram_probabilities[word].items(), key=lambda pair: -pair[1])[:k]
