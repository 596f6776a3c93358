import copy
import random
from math import log

import naive_bayes as nb
import pytest

from fairmark import assert_close


def corpus(seed, size=40, classes=3):
    """Short documents in classes that differ in size, in length and a little in their words."""
    rng = random.Random(seed)
    words = [f"w{i}" for i in range(30)]
    names = rng.sample(["oak", "elm", "ash", "yew", "fir"], classes)
    tastes = {name: [rng.uniform(1, 2) / rank for rank in range(1, 31)] for name in names}
    labels = names + rng.choices(names, range(1, classes + 1), k=size - classes)
    rng.shuffle(labels)
    documents = [
        rng.choices(words, tastes[label], k=rng.randint(1, 6 + 3 * names.index(label)))
        for label in labels
    ]
    return documents, labels


def best_labels(reference, documents, labels, queries, alpha=1.0):
    """For each query, every label that rounding or a tie could make the winner."""
    priors = reference.estimate_log_priors(labels)
    likelihoods = reference.estimate_log_likelihoods(documents, labels, alpha)
    posteriors = [reference.log_posterior(query, priors, likelihoods) for query in queries]
    return [[c for c in found if found[c] > max(found.values()) - 1e-7] for found in posteriors]


def best_held_out(reference, documents, labels, folds):
    best = [None] * len(documents)
    for fold in range(folds):
        kept = [i for i in range(len(documents)) if i % folds != fold]
        training = [documents[i] for i in kept], [labels[i] for i in kept]
        best[fold::folds] = best_labels(reference, *training, documents[fold::folds])
    return best


def assert_among(predictions, best):
    assert len(predictions) == len(best)
    for prediction, allowed in zip(predictions, best, strict=True):
        assert prediction in allowed


@pytest.fixture(scope="module")
def passages(reference):
    """The openings of sixty passages from all over the data, and their parties."""
    rows = nb.read_passages()
    rows = rows[:: max(1, len(rows) // 60)]
    return [reference.tokenize(row["text"])[:50] for row in rows], [row["party"] for row in rows]


@pytest.mark.question("tokenize")
def test_tokenize_any_separator():
    """treats every kind of punctuation and white space as a separator"""
    text = " “Yes”—no;maybe\tsnake_case\nI’d (B52s) pay $3.50,OK?! "
    expected = ["yes", "no", "maybe", "snake", "case", "i", "d", "b52s", "pay", "3", "50", "ok"]
    assert_close(nb.tokenize(text), expected)


@pytest.mark.question("tokenize")
def test_tokenize_no_words():
    """finds no tokens in a text without words"""
    assert_close(nb.tokenize(""), [])
    assert_close(nb.tokenize(" ... -- !"), [])


@pytest.mark.question("tokenize")
def test_tokenize_random_text():
    """recovers the words of random texts"""
    rng = random.Random(1)
    words = ["".join(rng.choices("abcXYZ019", k=rng.randint(1, 6))) for _ in range(80)]
    text = "".join(word + rng.choice([" ", ", ", "-", "'", "/", ".  "]) for word in words)
    assert_close(nb.tokenize(text), [word.lower() for word in words])


@pytest.mark.question("count_vector")
def test_count_vector_unknown_words():
    """skips unknown tokens and leaves the vocabulary unchanged"""
    vocabulary = {"oak": 2, "elm": 0, "ash": 1}
    assert_close(nb.count_vector(["yew", "elm", "oak", "elm", "fir"], vocabulary), {0: 2, 2: 1})
    assert vocabulary == {"oak": 2, "elm": 0, "ash": 1}


@pytest.mark.question("count_vector")
def test_count_vector_no_tokens():
    """gives an empty vector for an empty document"""
    assert_close(nb.count_vector([], {"oak": 0}), {})


@pytest.mark.question("count_vector")
def test_count_vector_random(reference):
    """takes each index from the vocabulary, whatever its order"""
    rng = random.Random(2)
    vocabulary = {f"w{i}": index for i, index in enumerate(rng.sample(range(40), 40))}
    tokens = rng.choices(list(vocabulary), k=60)
    assert_close(nb.count_vector(tokens, vocabulary), reference.count_vector(tokens, vocabulary))


@pytest.mark.question("estimate_log_priors")
def test_priors_of_one_class():
    """handles data with a single class"""
    assert_close(nb.estimate_log_priors(["oak"] * 4), {"oak": 0.0})


@pytest.mark.question("estimate_log_priors")
def test_priors_random(reference):
    """handles several classes of different sizes"""
    for classes in (2, 3, 5):
        _, labels = corpus(3, classes=classes)
        assert_close(nb.estimate_log_priors(labels), reference.estimate_log_priors(labels))


@pytest.mark.question("estimate_log_likelihoods")
def test_likelihoods_random(reference):
    """counts every occurrence, adds one by default, and leaves the documents unchanged"""
    documents, labels = corpus(4)
    expected, before = (
        reference.estimate_log_likelihoods(documents, labels),
        copy.deepcopy(documents),
    )
    assert_close(nb.estimate_log_likelihoods(documents, labels), expected)
    assert documents == before


@pytest.mark.question("estimate_log_likelihoods")
def test_likelihoods_other_alphas(reference):
    """smooths by small and large values of alpha"""
    for alpha in (0.01, 2.5):
        documents, labels = corpus(5, classes=4)
        expected = reference.estimate_log_likelihoods(documents, labels, alpha)
        assert_close(nb.estimate_log_likelihoods(documents, labels, alpha), expected)


@pytest.mark.question("estimate_log_likelihoods")
def test_likelihoods_empty_class():
    """handles a class whose documents are all empty"""
    found = nb.estimate_log_likelihoods([[], ["a", "b", "a"], []], ["elm", "oak", "oak"])
    oak = {"a": log(3 / 5), "b": log(2 / 5)}
    assert_close(found, {"elm": {"a": log(1 / 2), "b": log(1 / 2)}, "oak": oak})


@pytest.mark.question("estimate_log_likelihoods")
def test_likelihoods_of_passages(reference, passages):
    """works on real passages"""
    expected = reference.estimate_log_likelihoods(*passages)
    assert_close(nb.estimate_log_likelihoods(*passages), expected)


@pytest.fixture
def tables(reference):
    documents, labels = corpus(6, classes=4)
    likelihoods = reference.estimate_log_likelihoods(documents, labels)
    # The two tables list the labels in different orders.
    return reference.estimate_log_priors(labels), dict(reversed(likelihoods.items()))


@pytest.mark.question("log_posterior")
def test_posterior_random(reference, tables):
    """combines the prior with every occurrence of each word, and normalises"""
    rng = random.Random(7)
    for length in (1, 5, 20):
        document = [f"w{rng.randrange(6)}" for _ in range(length)]
        expected = reference.log_posterior(document, *tables)
        assert_close(nb.log_posterior(document, *tables), expected, abs=1e-9)


@pytest.mark.question("log_posterior")
def test_posterior_without_evidence(tables):
    """gives the prior when a document has no known words"""
    expected = dict(tables[0])
    assert_close(nb.log_posterior([], *tables), expected)
    assert_close(nb.log_posterior(["quartz", "zinc"], *tables), expected)


@pytest.mark.question("log_posterior")
def test_posterior_long(reference, tables):
    """stays finite and accurate on a very long document"""
    for length in (40, 4000):
        document = random.Random(8).choices(["w0", "w1", "w2", "w7"], k=length)
        expected = reference.log_posterior(document, *tables)
        assert_close(nb.log_posterior(document, *tables), expected, abs=1e-6)


@pytest.mark.question("extreme_words")
def test_extreme_words_default():
    """gives five words of each kind by default, the most extreme first"""
    ranks = random.Random(9).sample(range(1, 21), 20)
    found = nb.extreme_words({f"w{rank}": -rank / 3 for rank in ranks})
    assert_close(found, (["w1", "w2", "w3", "w4", "w5"], ["w20", "w19", "w18", "w17", "w16"]))


@pytest.mark.question("extreme_words")
def test_extreme_words_few():
    """handles the smallest k, and a k beyond the size of the vocabulary"""
    table = {"ash": -2.0, "oak": -0.3, "elm": -2.1}
    assert_close(nb.extreme_words(table, 1), (["oak"], ["elm"]))
    assert_close(nb.extreme_words(table, 4), (["oak", "ash", "elm"], ["elm", "ash", "oak"]))


@pytest.mark.question("extreme_words")
def test_extreme_words_ties():
    """lists different words when their likelihoods tie"""
    table = {"c": -3.0, "a": -1.0, "f": -2.0, "d": -3.0, "b": -1.0, "e": -3.0, "g": -3.0}
    likeliest, least = nb.extreme_words(table, 3)
    assert [table[word] for word in likeliest] == [-1.0, -1.0, -2.0]
    assert [table[word] for word in least] == [-3.0, -3.0, -3.0]
    assert len({*likeliest, *least}) == 6


@pytest.mark.question("MultinomialNaiveBayes")
def test_classifier_random(reference):
    """predicts the likeliest class of short, empty, unknown and very long documents"""
    documents, labels = corpus(10)
    queries = corpus(11, size=25)[0] + [[], ["quartz"]] + [[f"w{i}"] * 800 for i in range(5)]
    best = best_labels(reference, documents, labels, queries)
    model = nb.MultinomialNaiveBayes()
    model.fit(documents, labels)
    assert_among([model.predict(query) for query in queries], best)


@pytest.mark.question("MultinomialNaiveBayes")
def test_classifier_alpha():
    """smooths by the alpha that it is given, and by 1 otherwise"""
    # Elm wins while alpha is below 1.1 with the first count, and below 0.9 with the second.
    for count, by_default in ((20, "elm"), (21, "oak")):
        found = []
        for options in ({"alpha": 0.5}, {}, {"alpha": 3.0}):
            model = nb.MultinomialNaiveBayes(**options)
            model.fit([["a"], ["a"] * count + ["b"] * (30 - count)], ["elm", "oak"])
            found.append(model.predict(["a"]))
        assert found == ["elm", by_default, "oak"]


@pytest.mark.question("MultinomialNaiveBayes")
def test_classifier_refit():
    """forgets an earlier fit"""
    model = nb.MultinomialNaiveBayes()
    model.fit([["a"] * 9, ["b"] * 9, ["c"] * 9], ["oak", "elm", "ash"])
    assert model.predict(["a"]) == "oak"
    model.fit([["a"], ["b", "c"]], ["elm", "oak"])
    assert [model.predict([word]) for word in "abc"] == ["elm", "oak", "oak"]


@pytest.mark.question("MultinomialNaiveBayes")
def test_classifiers_are_separate():
    """keeps the models of two classifiers apart"""
    first, second = nb.MultinomialNaiveBayes(), nb.MultinomialNaiveBayes()
    first.fit([["a"], ["b"]], ["oak", "elm"])
    second.fit([["a"], ["b"]], ["elm", "oak"])
    assert [first.predict(["a"]), second.predict(["a"])] == ["oak", "elm"]


@pytest.mark.question("cross_validate")
def test_cross_validate_default(reference):
    """uses ten folds by default, and keeps the order of the documents"""
    documents, labels = corpus(12, size=53)
    best = best_held_out(reference, documents, labels, 10)
    assert_among(nb.cross_validate(documents, labels), best)


@pytest.mark.question("cross_validate")
def test_cross_validate_other_folds(reference):
    """handles a few folds, and one fold for each document"""
    documents, labels = corpus(13, size=14)
    for folds in (3, 14):
        best = best_held_out(reference, documents, labels, folds)
        assert_among(nb.cross_validate(documents, labels, folds), best)


@pytest.mark.question("cross_validate")
def test_cross_validate_keeps_the_fold_out(reference):
    """learns nothing from the held-out fold, not even its words or its classes"""
    documents, labels = corpus(14, size=24)
    documents = [words + [f"only{i}"] * 8 for i, words in enumerate(documents)]
    labels[5] = "lone"
    best = best_held_out(reference, documents, labels, 4)
    assert_among(nb.cross_validate(documents, labels, folds=4), best)


@pytest.mark.question("cross_validate")
def test_cross_validate_passages(reference, passages):
    """works on real passages"""
    best = best_held_out(reference, *passages, 3)
    assert_among(nb.cross_validate(*passages, folds=3), best)
