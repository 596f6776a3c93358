import csv
import runpy
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import PredefinedSplit, cross_val_score
from sklearn.naive_bayes import MultinomialNB

DATA = Path(__file__).parents[2] / "data"


@pytest.fixture(scope="module")
def script():
    return runpy.run_path(str(DATA / "build.py"))


@pytest.fixture(scope="module")
def rows():
    with open(DATA / "passages/passages.csv", encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_the_passages_hold_only_what_was_spoken_from_1934_to_2016(rows):
    lengths = Counter(int(row["speech"][:4]) for row in rows)
    assert (min(lengths), max(lengths), len(lengths)) == (1934, 2016, 74)
    assert 1946 not in lengths
    assert max(lengths.values()) * 250 < 10_000  # The longest speech took an hour and a half.
    assert not [row["speech"] for row in rows if "]" in row["text"]]


def test_the_committed_data_is_what_the_script_builds(script):
    built = script["build"]()
    committed = [*DATA.glob("language_model/*"), *DATA.glob("passages/*")]
    assert {path.relative_to(DATA).as_posix() for path in committed} == set(built)
    stale = [name for name in built if (DATA / name).read_text(encoding="utf-8") != built[name]]
    assert not stale, "run python data/build.py"
    assert sum(path.stat().st_size for path in committed) < 5_000_000


def test_sentences_lose_notes_and_numbers_and_survive_titles(script):
    text = 'Mr. Speaker, it\'s the 4th of July. [Applause] "Self-help works!" John F. Doe\nagreed'
    assert list(script["sentences"](text)) == [
        ["MR", "SPEAKER", "IT'S", "THE", "OF", "JULY"],
        ["SELF", "HELP", "WORKS"],
        ["JOHN", "F", "DOE"],
        ["AGREED"],
    ]


def test_every_token_but_the_end_marker_has_as_many_successors_as_occurrences():
    vocabulary = (DATA / "language_model/vocab.txt").read_text(encoding="utf-8").split()
    unigrams = np.loadtxt(DATA / "language_model/unigram.txt", dtype=int)
    first, _, count = np.loadtxt(DATA / "language_model/bigram.txt", dtype=int, delimiter="\t").T
    assert vocabulary[:3] == ["<UNK>", "<s>", "</s>"]
    assert len(set(vocabulary)) == len(unigrams) == 500
    assert all(word.isupper() for word in vocabulary[3:])
    differing = np.flatnonzero(np.bincount(first - 1, weights=count) != unigrams)
    assert [vocabulary[index] for index in differing] == ["</s>"]


@pytest.mark.parametrize(
    ("label", "classes", "size", "by_passage", "by_speech"),
    [("party", 2, 1474, 0.83, 0.76), ("president", 7, 1079, 0.84, 0.74)],
)
def test_naive_bayes_scores_as_documented(rows, label, classes, size, by_passage, by_speech):
    kept = dict(Counter(row[label] for row in rows).most_common(classes))
    rows = [row for row in rows if row[label] in kept]
    assert len(rows) == size
    assert {len(row["text"].split()) for row in rows} == {250}

    counts = CountVectorizer().fit_transform(row["text"] for row in rows)
    labels = [row[label] for row in rows]
    _, speeches = np.unique([row["speech"] for row in rows], return_inverse=True)
    for numbers, expected in [(np.arange(size), by_passage), (speeches, by_speech)]:
        scores = cross_val_score(MultinomialNB(), counts, labels, cv=PredefinedSplit(numbers % 10))
        assert round(scores.mean(), 2) == expected
