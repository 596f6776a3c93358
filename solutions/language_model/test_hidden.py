"""Hidden tests. They assume nothing of data/ but its format, so other files can take its place."""

import random
import re
from math import inf, log
from pathlib import Path

import language_model as lm
import pytest

from fairmark import assert_close

MARKERS = ["<UNK>", "<s>", "</s>"]
DATA = ["data/bigram.txt", "data/unigram.txt", "data/vocab.txt"]


def checked_lines(path, pattern, description):
    lines = Path(path).read_text(encoding="utf-8", errors="replace").splitlines() or [""]
    fits = re.compile(pattern).fullmatch
    for number, line in enumerate(lines, start=1):
        if not fits(line):
            raise ValueError(
                f"{path}, line {number}: {line[:40]!r} should be {description}. "
                "Save the file as UTF-8, with no byte-order mark, header or blank line."
            )
    return lines


def check_the_data():
    """Refuse files that a correct submission could misread, before they cost anyone points."""
    checked_lines(DATA[0], r"[1-9]\d*\t[1-9]\d*\t[1-9]\d*", "three positive numbers between tabs")
    counts = checked_lines(DATA[1], r"\d+", "a whole number")
    words = checked_lines(DATA[2], r"[^\s\ufeff\ufffd]+", "one word")
    if words[:3] != MARKERS or not len(set(words)) == len(words) == len(counts):
        raise ValueError(
            f"{DATA[2]} must begin with {', '.join(MARKERS)}, repeat no word, "
            f"and have as many lines as {DATA[1]}."
        )


check_the_data()


def random_counts(seed, size=12):
    """Counts in which every token but </s> has a row, and about half of the pairs are unseen."""
    rng = random.Random(seed)
    words = sorted({"".join(rng.choices("AEMNRST", k=rng.randint(2, 5))) for _ in range(size)})
    rng.shuffle(words)
    unigram_dict = {word: rng.randint(1, 9000) for word in MARKERS + words}
    bigram_dict = {
        word: {
            successor: rng.randint(1, 900)
            for successor in ["</s>", *rng.sample(words, len(words) // 2), "<UNK>"]
        }
        for word in ["<UNK>", "<s>", *words]
    }
    return bigram_dict, unigram_dict


def normalised(counts):
    total = sum(counts.values())
    return {word: count / total for word, count in counts.items()}


def random_model(seed, size=12):
    bigram_dict, unigram_dict = random_counts(seed, size)
    return normalised(unigram_dict), {word: normalised(row) for word, row in bigram_dict.items()}


def random_sentence(seed, length, model, unseen=(), unknown=()):
    """Known words joined by seen bigrams, except at the positions given, where the model allows."""
    unigrams, bigrams = model
    rng = random.Random(seed)
    vocabulary = [word for word in unigrams if word not in MARKERS]
    words = ["<s>"]
    for position in range(length):
        row = bigrams.get(words[-1], {})
        fitting = [word for word in vocabulary if (word in row) != (position in unseen)]
        words.append("<UNK>" if position in unknown else rng.choice(fitting or vocabulary))
    return " ".join(words[1:]).replace("<UNK>", "QUAGGA")


@pytest.fixture(scope="module")
def data_counts(reference):
    return reference.load_data(*DATA)


@pytest.fixture(scope="module")
def data_model(data_counts):
    bigram_dict, unigram_dict = data_counts
    return normalised(unigram_dict), {word: normalised(row) for word, row in bigram_dict.items()}


@pytest.fixture(scope="module")
def long_case():
    model = random_model(20)
    return random_sentence(21, 2000, model), model


@pytest.fixture
def dead_end():
    """A model in which nothing ever followed HALT."""
    unigrams = {"<UNK>": 0.1, "<s>": 0.15, "</s>": 0.05, "HALT": 0.3, "NOW": 0.4}
    return unigrams, {"<s>": {"HALT": 0.6, "NOW": 0.4}, "<UNK>": {"NOW": 1.0}, "NOW": {"HALT": 1.0}}


@pytest.fixture
def never_occurs():
    """A model in which DODO and <UNK> are in the vocabulary, but were counted 0 times."""
    unigrams = {"<UNK>": 0.0, "<s>": 0.25, "</s>": 0.25, "DODO": 0.0, "BIRD": 0.5}
    return unigrams, {"<s>": {"BIRD": 1.0}, "BIRD": {"BIRD": 0.5, "</s>": 0.5}}


def write_files(folder, bigram_dict, unigram_dict, ending="\n", seed=None):
    """Write the three files and return their paths. A seed shuffles the bigram file's lines."""
    number = {word: line for line, word in enumerate(unigram_dict, start=1)}
    triples = sorted(
        (number[word], number[successor], count)
        for word, row in bigram_dict.items()
        for successor, count in row.items()
    )
    if seed is not None:
        random.Random(seed).shuffle(triples)
    files = {
        folder / "pairs.txt": ["\t".join(map(str, triple)) for triple in triples],
        folder / "counts.txt": map(str, unigram_dict.values()),
        folder / "words.txt": unigram_dict,
    }
    for path, lines in files.items():
        path.write_text("\n".join(lines) + ending, encoding="utf-8")
    return [str(path) for path in files]


@pytest.mark.question("load_data")
def test_load_unigram_counts(tmp_path):
    """gives every word its count, however odd the word and however large or small the count"""
    unigram_dict = {"<UNK>": 70, "<s>": 12, "</s>": 11, "NULL": 0, "IT'S": 3_000_000_019, "A": 5}
    paths = write_files(tmp_path, {"<s>": {"<UNK>": 12}, "<UNK>": {"</s>": 11}}, unigram_dict)
    assert_close(lm.load_data(*paths)[1], unigram_dict)


@pytest.mark.question("load_data")
def test_load_bigram_counts(tmp_path):
    """reads bigrams in any order, and gives rows only to words that have successors"""
    bigram_dict, unigram_dict = random_counts(1, size=30)
    del bigram_dict[list(unigram_dict)[7]]
    unigram_dict["LAST"] = 0  # So that counting lines from 0 gives wrong words, and no IndexError.
    paths = write_files(tmp_path, bigram_dict, unigram_dict, seed=2)
    assert_close(lm.load_data(*paths)[0], bigram_dict)


@pytest.mark.question("load_data")
def test_load_without_a_last_line_break(tmp_path):
    """reads files whose last line has no line break, and a bigram file of a single line"""
    one_line = {"<s>": {"<UNK>": 2}}, {"<UNK>": 2, "<s>": 2, "</s>": 0, "A": 0}
    for counts in (random_counts(3), one_line):
        assert_close(lm.load_data(*write_files(tmp_path, *counts, ending="")), counts)


@pytest.mark.question("load_data")
def test_load_the_data(data_counts):
    """reads every count in data/"""
    assert_close(lm.load_data(*DATA), data_counts)


@pytest.mark.question("compute_unigram_probabilities")
def test_unigrams_of_random_counts():
    """estimates vocabularies of several sizes"""
    for seed, size in [(4, 3), (5, 40)]:
        _, counts = random_counts(seed, size)
        expected = normalised(counts)
        assert_close(lm.compute_unigram_probabilities(counts), expected)


@pytest.mark.question("compute_unigram_probabilities")
def test_unigrams_that_are_rare():
    """is exact for very rare words, and for words that never occur"""
    counts = {"<UNK>": 0, "<s>": 0, "</s>": 0, "OFTEN": 10**10 - 3, "SELDOM": 3, "NEVER": 0}
    expected = {word: count / 10**10 for word, count in counts.items()}
    assert_close(lm.compute_unigram_probabilities(counts), expected)


@pytest.mark.question("compute_unigram_probabilities")
def test_unigrams_of_the_data(data_counts, data_model):
    """estimates the unigram model of data/"""
    assert_close(lm.compute_unigram_probabilities(dict(data_counts[1])), data_model[0])


@pytest.mark.question("compute_bigram_probabilities")
def test_bigrams_of_random_counts():
    """makes each row a distribution of its own"""
    for seed, size in [(6, 4), (7, 25)]:
        counts, _ = random_counts(seed, size)
        assert_close(lm.compute_bigram_probabilities(counts), random_model(seed, size)[1])


@pytest.mark.question("compute_bigram_probabilities")
def test_bigrams_that_are_certain_or_rare():
    """is exact for a word with one successor, and for very rare successors"""
    counts = {"HONG": {"KONG": 17}, "VERY": {"VERY": 1, "WELL": 10**9 - 1}}
    expected = {"HONG": {"KONG": 1.0}, "VERY": {"VERY": 1e-9, "WELL": 1 - 1e-9}}
    assert_close(lm.compute_bigram_probabilities(counts), expected)


@pytest.mark.question("compute_bigram_probabilities")
def test_bigrams_of_the_data(data_counts, data_model):
    """estimates rows of the bigram model of data/"""
    # A sample of the rows tests as much as all of them, and is far cheaper to grade.
    counts = {word: dict(row) for word, row in list(data_counts[0].items())[::25]}
    expected = {word: data_model[1][word] for word in counts}
    assert_close(lm.compute_bigram_probabilities(counts), expected)


def check_sentence(reference, sentence, model):
    expected = reference.compute_sentence_log_likelihood(sentence, *model)
    assert_close(lm.compute_sentence_log_likelihood(sentence, *model), expected)


@pytest.mark.question("compute_sentence_log_likelihood")
def test_sentence_under_the_unigram_model(reference):
    """returns the unigram log-likelihood first"""
    model = random_model(8)
    for length in (1, 30):
        sentence = random_sentence(length, length, model)
        expected = reference.compute_sentence_log_likelihood(sentence, *model)
        assert_close(lm.compute_sentence_log_likelihood(sentence, *model)[0], expected[0])


@pytest.mark.question("compute_sentence_log_likelihood")
def test_sentence_of_seen_bigrams(reference):
    """scores sentences of one word and of many under both models"""
    model = random_model(9)
    for length in (1, 2, 25):
        check_sentence(reference, random_sentence(length, length, model), model)


@pytest.mark.question("compute_sentence_log_likelihood")
def test_sentence_with_unknown_words(reference):
    """reads unknown words as <UNK>, wherever they stand"""
    model = random_model(10)
    check_sentence(reference, random_sentence(11, 9, model), model)
    check_sentence(reference, random_sentence(11, 9, model, unknown=(0, 3, 4, 8)), model)


@pytest.mark.question("compute_sentence_log_likelihood")
def test_sentence_with_an_unseen_bigram(reference, never_occurs):
    """gives -inf in the right models for an unseen bigram, and for a word of probability 0"""
    model = random_model(12)
    for position in (0, 2, 5):
        check_sentence(reference, random_sentence(position, 6, model, unseen=[position]), model)
    for sentence in ("BIRD DODO BIRD", "BIRD QUAGGA"):
        assert_close(lm.compute_sentence_log_likelihood(sentence, *never_occurs), (-inf, -inf))


@pytest.mark.question("compute_sentence_log_likelihood")
def test_sentence_after_a_word_without_a_row(dead_end):
    """handles a word that has no row of bigrams"""
    result = lm.compute_sentence_log_likelihood("NOW HALT", *dead_end)
    assert_close(result, (log(0.12), log(0.4)))
    assert_close(lm.compute_sentence_log_likelihood("HALT NOW", *dead_end), (log(0.12), -inf))


@pytest.mark.question("compute_sentence_log_likelihood")
def test_sentence_that_is_long(reference, long_case):
    """stays accurate for a very long sentence"""
    check_sentence(reference, *long_case)


@pytest.fixture(scope="module")
def data_case(data_model):
    """A sentence from data/, with only the rows that it needs, which is far cheaper to grade."""
    unigrams, bigrams = data_model
    sentence = random_sentence(13, 15, data_model, unknown=[6])
    needed = {*MARKERS, *sentence.split()}
    return sentence, (unigrams, {word: row for word, row in bigrams.items() if word in needed})


@pytest.mark.question("compute_sentence_log_likelihood")
def test_sentence_of_the_data(reference, data_case):
    """scores a sentence with the models of data/"""
    check_sentence(reference, *data_case)


def check_mixture(reference, sentence, model, weights):
    for weight in weights:
        expected = reference.compute_mixed_likelihood(sentence, weight, *model)
        assert_close(lm.compute_mixed_likelihood(sentence, weight, *model), expected)


@pytest.mark.question("compute_mixed_likelihood")
def test_mixture_in_equal_parts(reference):
    """mixes the models' probabilities word by word"""
    model = random_model(14)
    for length in (1, 12):
        check_mixture(reference, random_sentence(length, length, model), model, [0.5])


@pytest.mark.question("compute_mixed_likelihood")
def test_mixture_with_any_weight(reference):
    """weighs the models correctly over the whole range of λ"""
    model = random_model(15)
    check_mixture(reference, random_sentence(16, 8, model), model, [0.137, 0.9, 0.0, 1.0])


@pytest.mark.question("compute_mixed_likelihood")
def test_mixture_with_unseen_bigrams(reference, never_occurs):
    """handles unseen bigrams for large and small λ, and a word of probability 0"""
    model = random_model(17)
    sentence = random_sentence(18, 7, model, unseen=(0, 3, 6))
    check_mixture(reference, sentence, model, [0.65, 1e-12, 1.0, 0.0])
    for sentence in ("BIRD DODO BIRD", "BIRD QUAGGA"):
        assert_close(lm.compute_mixed_likelihood(sentence, 0.5, *never_occurs), -inf)


@pytest.mark.question("compute_mixed_likelihood")
def test_mixture_after_a_word_without_a_row(dead_end):
    """handles a word that has no row of bigrams"""
    assert_close(lm.compute_mixed_likelihood("NOW HALT", 0.5, *dead_end), log(0.4 * 0.65))
    assert_close(lm.compute_mixed_likelihood("HALT NOW", 0.5, *dead_end), log(0.45 * 0.2))


@pytest.mark.question("compute_mixed_likelihood")
def test_mixture_with_unknown_words(reference, data_case):
    """reads unknown words as <UNK>, with the models of data/ and with others"""
    model = random_model(19)
    check_mixture(reference, random_sentence(19, 6, model, unknown=(0, 1, 5)), model, [0.5])
    check_mixture(reference, *data_case, [0.5])


@pytest.mark.question("compute_mixed_likelihood")
def test_mixture_of_a_long_sentence(reference, long_case):
    """stays accurate for a very long sentence"""
    check_mixture(reference, *long_case, [0.5])


# A submission may draw a figure at every call, so each test of the search calls it once.
# Each case has one best λ, which a coarser grid misses.
INNER_PEAKS = [(22, 20, [4]), (32, 10, [0, 5]), (45, 6, [1, 3, 5])]


@pytest.mark.question("plot_and_get_optimal_lambda")
@pytest.mark.parametrize(("seed", "length", "unseen"), INNER_PEAKS)
def test_best_lambda_inside_the_range(reference, seed, length, unseen):
    """finds a peak inside the range, to the nearest 0.01"""
    model = random_model(seed)
    sentence = random_sentence(seed, length, model, unseen, unknown=[2])
    expected = reference.plot_and_get_optimal_lambda(sentence, *model)
    assert_close(lm.plot_and_get_optimal_lambda(sentence, *model), expected, abs=1e-6)


@pytest.mark.question("plot_and_get_optimal_lambda")
def test_best_lambda_at_the_bottom(dead_end):
    """finds a peak at one end of the range"""
    assert_close(lm.plot_and_get_optimal_lambda("NOW HALT", *dead_end), 0.0, abs=1e-6)


@pytest.mark.question("plot_and_get_optimal_lambda")
def test_best_lambda_at_the_top(dead_end):
    """finds a peak at the other end of the range"""
    assert_close(lm.plot_and_get_optimal_lambda("HALT NOW NOW", *dead_end), 1.0, abs=1e-6)


@pytest.mark.question("words_starting_with")
def test_words_with_a_longer_prefix():
    """matches a longer prefix, at the start of a word only, whatever the word's probability"""
    unigrams = {"ART": 0.35, "ARTIST": 0.0, "ARTS": 0.02, "ARM": 0.13, "PART": 0.5}
    expected = [("ART", 0.35), ("ARTIST", 0.0), ("ARTS", 0.02)]
    assert_close(lm.words_starting_with("ART", unigrams), expected)
    assert_close(lm.words_starting_with("ARTS", unigrams), [("ARTS", 0.02)])


@pytest.mark.question("words_starting_with")
def test_words_that_do_not_exist():
    """returns an empty list when no word fits"""
    assert_close(lm.words_starting_with("U", random_model(25)[0]), [])


@pytest.mark.question("words_starting_with")
def test_words_in_order(reference, data_model):
    """lists words alphabetically, from data/ and from other vocabularies"""
    for prefix, unigrams in [("S", random_model(26, size=60)[0]), ("RE", data_model[0])]:
        expected = reference.words_starting_with(prefix, unigrams)
        assert_close(lm.words_starting_with(prefix, unigrams), expected)


def check_successors(word, bigrams, **options):
    """Accept any order of ties, and any choice among those that tie for the last place."""
    row = dict(bigrams.get(word, {}))
    expected = sorted(row.values(), reverse=True)[: options.get("k", 10)]
    result = lm.most_likely_successors(word, bigrams, **options)
    assert_close([p for _, p in result], expected)
    assert_close(result, [(successor, row.pop(successor, None)) for successor, _ in result])


@pytest.mark.question("most_likely_successors", weight=2)
def test_successors_by_default():
    """returns the ten likeliest successors unless told otherwise"""
    rng = random.Random(27)
    row = normalised({letter: rng.randint(1, 10**6) for letter in "QWERTYUIOPASDFGH"})
    check_successors("LETTER", {"<s>": {"LETTER": 1.0}, "LETTER": row})


@pytest.mark.question("most_likely_successors")
def test_successors_for_any_k():
    """returns k successors, or all if there are fewer, markers included"""
    _, bigrams = random_model(28, size=24)
    for word, k in zip(bigrams, [40, 12, 3, 1], strict=False):
        check_successors(word, bigrams, k=k)


@pytest.mark.question("most_likely_successors")
def test_successors_that_tie():
    """keeps successors that are equally likely"""
    counts = dict.fromkeys(["SEA", "BAY", "LIGHT", "ARMY", "TREE", "CARD", "ROOM", "PEAS"], 1)
    counts |= dict.fromkeys(["TEA", "EYES", "GRASS", "JOBS"], 2)
    check_successors("GREEN", {"GREEN": normalised(counts)})


@pytest.mark.question("most_likely_successors")
def test_successors_of_a_word_without_a_row(dead_end):
    """returns an empty list for a word that has no row, and only then"""
    assert_close(lm.most_likely_successors("NOW", dead_end[1]), [("HALT", 1.0)])
    assert_close(lm.most_likely_successors("HALT", dead_end[1]), [])


@pytest.mark.question("most_likely_successors")
def test_successors_in_the_data(data_case):
    """ranks successors in the bigram model of data/"""
    _, (_, bigrams) = data_case
    check_successors("<s>", bigrams)
