"""The light, heavy and compute-bound homework: language_model's first six questions, 24 checks.

The tables are seeded and synthetic. A module fixture calls the student's loader and normalisers
once, and the checks pass those tables on. The checks are plain lines of Python, so that every
grader can be given the same ones.
"""

import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

SIZES = {"light": (40, 900), "heavy": (500, 145_000), "compute": (40, 900)}  # Words and bigrams.
STYLES = ("plain", "numpy", "classes")
MODULE = "language_model"
POINTS = 4

SET_UP = """\
counts, totals = load_data("data/bigram.txt", "data/unigram.txt", "data/vocab.txt")
unigrams = compute_unigram_probabilities(totals)
bigrams = compute_bigram_probabilities(counts)
"""

# Each question's correct versions, and then a wrong one that affects no other question.
VERSIONS = {
    "load_data": [
        """
def load_data(relative_bigram_path, relative_unigram_path, relative_vocab_path):
    with open(relative_vocab_path) as file:
        words = file.read().split()
    with open(relative_unigram_path) as file:
        unigram_dict = {word: int(line) for word, line in zip(words, file)}
    TABLE = {}
    with open(relative_bigram_path) as file:
        for line in file:
            i, j, count = line.split()
            TABLE.setdefault(words[int(i) - 1], {})[words[int(j) - 1]] = int(count)
    return TABLE, unigram_dict
""",
        """
def load_data(relative_bigram_path, relative_unigram_path, relative_vocab_path):
    words = [line.strip() for line in open(relative_vocab_path)]
    counts = [int(line) for line in open(relative_unigram_path)]
    TABLE = {}
    for line in open(relative_bigram_path):
        i, j, count = map(int, line.split("\\t"))
        if words[i - 1] not in TABLE:
            TABLE[words[i - 1]] = {}
        TABLE[words[i - 1]][words[j - 1]] = count
    return TABLE, dict(zip(words, counts))
""",
        None,
    ],
    "compute_unigram_probabilities": [
        """
def compute_unigram_probabilities(unigram_dict):
    TOTAL = sum(unigram_dict.values())
    return {word: count / TOTAL for word, count in unigram_dict.items()}
""",
        None,
    ],
    "compute_bigram_probabilities": [
        """
def compute_bigram_probabilities(bigram_dict):
    TABLE = {}
    for word, row in bigram_dict.items():
        TOTAL = sum(row.values())
        TABLE[word] = {after: count / TOTAL for after, count in row.items()}
    return TABLE
""",
        None,
    ],
    "compute_sentence_log_likelihood": [
        """
def compute_sentence_log_likelihood(sentence, unigram_probabilities, bigram_probabilities):
    words = [w if w in unigram_probabilities else "<UNK>" for w in sentence.split()]
    TOTAL = 0.0
    for before, word in zip(["<s>", *words], words):
        p = bigram_probabilities.get(before, {}).get(word, 0)
        TOTAL += math.log(p) if p else -math.inf
    return sum(math.log(unigram_probabilities[word]) for word in words), TOTAL
""",
        ("math.log(", "math.log2("),
    ],
    "compute_mixed_likelihood": [
        """
def compute_mixed_likelihood(sentence, lambda_val, unigram_probabilities, bigram_probabilities):
    TOTAL, before = 0.0, "<s>"
    for word in sentence.split():
        word = word if word in unigram_probabilities else "<UNK>"
        p = bigram_probabilities.get(before, {}).get(word, 0)
        p = lambda_val * unigram_probabilities[word] + (1 - lambda_val) * p
        TOTAL += math.log(p) if p else -math.inf
        before = word
    return TOTAL
""",
        ("math.log(", "math.log10("),
    ],
    "plot_and_get_optimal_lambda": [
        """
def plot_and_get_optimal_lambda(sentence, unigram_probabilities, bigram_probabilities):
    TABLE = {
        i / 100: compute_mixed_likelihood(
            sentence, i / 100, unigram_probabilities, bigram_probabilities
        )
        for i in range(101)
    }
    return max(TABLE, key=TABLE.get)
""",
        ("return max(", "return min("),
    ],
}
QUESTIONS = list(VERSIONS)
# In the other styles, the first cell and the answers that differ. Each has the same mistake.
WITH_NUMPY = {
    "": "import math\nimport numpy as np\n",
    "load_data": """
def load_data(relative_bigram_path, relative_unigram_path, relative_vocab_path):
    words = open(relative_vocab_path).read().split()
    TABLE = {}
    for i, j, count in np.loadtxt(relative_bigram_path, dtype=int).tolist():
        TABLE.setdefault(words[i - 1], {})[words[j - 1]] = count
    return TABLE, dict(zip(words, np.loadtxt(relative_unigram_path, dtype=int)))
""",
    "compute_bigram_probabilities": """
def compute_bigram_probabilities(bigram_dict):
    TABLE = {}
    for word, row in bigram_dict.items():
        counts = np.fromiter(row.values(), float)
        TABLE[word] = dict(zip(row, (counts / counts.sum()).tolist()))
    return TABLE
""",
    "compute_mixed_likelihood": """
def compute_mixed_likelihood(sentence, lambda_val, unigram_probabilities, bigram_probabilities):
    words = [w if w in unigram_probabilities else "<UNK>" for w in sentence.split()]
    alone = np.array([unigram_probabilities[word] for word in words])
    pairs = zip(["<s>", *words], words)
    after = np.array([bigram_probabilities.get(a, {}).get(b, 0.0) for a, b in pairs])
    with np.errstate(divide="ignore"):
        return np.log(lambda_val * alone + (1 - lambda_val) * after).sum()
""",
}
WITH_CLASSES = {
    "": """import math
from collections import Counter
from dataclasses import dataclass

@dataclass
class Model:
    unigrams: dict
    bigrams: dict

    def steps(self, sentence):
        before = "<s>"
        for word in sentence.split():
            word = word if word in self.unigrams else "<UNK>"
            yield self.unigrams[word], self.bigrams.get(before, {}).get(word, 0)
            before = word

class Counts(Counter):
    def shares(self):
        total = self.total()
        return {word: count / total for word, count in self.items()}
""",
    "compute_unigram_probabilities": """
def compute_unigram_probabilities(unigram_dict):
    return Counts(unigram_dict).shares()
""",
    "compute_mixed_likelihood": """
def compute_mixed_likelihood(sentence, lambda_val, unigram_probabilities, bigram_probabilities):
    TOTAL = 0.0
    for alone, after in Model(unigram_probabilities, bigram_probabilities).steps(sentence):
        p = lambda_val * alone + (1 - lambda_val) * after
        TOTAL += math.log(p) if p else -math.inf
    return TOTAL
""",
}


class Homework(NamedTuple):
    size: str = "light"
    style: str = "plain"


LIGHT = Homework()


def solution(student: int | None = None, kind: Homework = LIGHT) -> list[str]:
    """The cells of a distinct submission, or of the reference. One in five has a mistake."""
    choices = random.Random(student)
    styled = {"numpy": WITH_NUMPY, "classes": WITH_CLASSES}.get(kind.style, {})
    styled = {} if student is None else styled
    cells = [styled.get("", "import math\n")]
    flawed = student is not None and student % 5 == 4 and choices.choice(QUESTIONS[3:])
    for question, (*right, wrong) in VERSIONS.items():
        code = str(right[0] if student is None else choices.choice(right))
        code = styled.get(question, code)
        if question == flawed and wrong:
            code = code.replace(*wrong).replace("np.log(", "np.log10(")
        if kind.size == "compute":  # A much finer search for the best weight.
            code = code.replace("i / 100", "i / 20_000").replace("range(101)", "range(20_001)")
        for name in ("TABLE", "TOTAL"):
            code = code.replace(name, f"{name.lower()}_{student or 0}")
        cells.append(code.lstrip("\n"))
    return cells


def write_data(folder: Path, size: str) -> None:
    words, bigrams = SIZES[size]
    draws = random.Random(size)
    vocabulary = ["<UNK>", "<s>", "</s>", *(f"WORD{number}" for number in range(3, words))]
    pairs = sorted(divmod(n, words) for n in draws.sample(range(words**2), bigrams))
    files = {
        "vocab.txt": vocabulary,
        "unigram.txt": [str(draws.randint(1, 10**5)) for _ in vocabulary],
        "bigram.txt": [f"{i + 1}\t{j + 1}\t{int(draws.paretovariate(0.7))}" for i, j in pairs],
    }
    (folder / "data").mkdir(parents=True)
    for name, lines in files.items():
        (folder / "data" / name).write_text("\n".join(lines) + "\n", encoding="utf-8")


def checks(folder: Path, size: str) -> dict[str, list[str]]:
    """For each question, four conditions that hold after SET_UP, given the data in `folder`."""
    names: dict[str, Any] = {}
    exec(
        "\n".join(solution(None, Homework(size)))
        + SET_UP.replace('"data/', f'"{folder.as_posix()}/data/'),
        names,
    )
    draws = random.Random(0)
    found: dict[str, list[str]] = {question: [] for question in QUESTIONS}
    for _ in range(4):
        seen = list(_walk(names["counts"], draws))
        first, second, sentence = seen[0], seen[1], " ".join(seen)
        odd = " ".join([*seen, *draws.sample(sorted(names["totals"]), 4)])
        expressions = [
            f"counts[{first!r}][{second!r}] + totals[{first!r}]",
            f"unigrams[{first!r}]",
            f"bigrams[{first!r}][{second!r}]",
            f"sum(compute_sentence_log_likelihood({sentence!r}, unigrams, bigrams))",
            f"compute_mixed_likelihood({odd!r}, 0.3, unigrams, bigrams)",
            f"plot_and_get_optimal_lambda({odd!r}, unigrams, bigrams)",
        ]
        for question, expression in zip(QUESTIONS, expressions, strict=True):
            found[question].append(f"math.isclose({expression}, {eval(expression, names)!r})")
    return found


def _walk(counts: dict[str, dict[str, int]], draws: random.Random) -> Iterator[str]:
    word = "<s>"
    for _ in range(10):
        yield (word := draws.choice(sorted(counts[word])))


def write_assignment(folder: Path, size: str) -> Path:
    """The homework in fairmark's own format, which is also a plain pytest suite."""
    write_data(folder, size)
    settings = f'module = "{MODULE}"\ndata = ["data"]\n'
    settings += "".join(f"[questions.{q}]\npoints = {POINTS}\nuses = []\n" for q in QUESTIONS)
    tables = "counts, totals, unigrams, bigrams"
    tests = f"import math\nimport pytest\nfrom {MODULE} import {', '.join(QUESTIONS)}\n\n"
    tests += '@pytest.fixture(scope="module")\ndef tables():\n'
    tests += "".join(f"    {line}\n" for line in SET_UP.splitlines()) + f"    return {tables}\n"
    for question, conditions in checks(folder, size).items():
        for number, condition in enumerate(conditions):
            tests += (
                f'\n@pytest.mark.question("{question}")\ndef test_{question}_{number}(tables):\n'
            )
            tests += f"    {tables} = tables\n    assert {condition}\n"
    files = {"assignment.toml": settings, f"{MODULE}.py": "\n".join(solution(None, Homework(size)))}
    for name, text in {**files, "test_hidden.py": tests}.items():
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def write_class(folder: Path, students: int, kind: Homework = LIGHT) -> Path:
    folder.mkdir(parents=True)
    for student in range(students):
        code = "\n".join(solution(student, kind))
        (folder / f"s{student:05}.py").write_text(code, encoding="utf-8")
    return folder
