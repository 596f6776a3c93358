import re
from pathlib import Path

from msgspec.structs import replace

from fairmark.gradebook import Handin
from fairmark.intake import read_program
from fairmark.records import Cell, Program
from fairmark.web.similarity import find_similar, shared_lines, source

CLASS = Path(__file__).parents[2] / "data" / "sample_class"
FILES = [*sorted(CLASS.glob("*/language_model.py")), *sorted(CLASS.glob("*.py"))]
CODE = {p.relative_to(CLASS).parts[0][:9]: source(read_program(p)) for p in FILES}


def pairs(book, programs, origin=None):
    for student, code in programs.items():
        key = book.store(Program("hw.py", (Cell(code),)))
        book.record_handin(Handin(student, origin=origin or student, program=key))
    return [{pair.first, pair.second} for pair in find_similar(book).pairs]


def test_a_renamed_copy_is_found_and_honest_work_is_not(book):
    assert pairs(book, CODE) == [{"student06", "student07"}]
    findings = find_similar(book)
    assert findings.pairs[0].score > 0.95
    copied = shared_lines(CODE["student07"], CODE["student06"], findings)
    assert len(copied) > 0.9 * CODE["student07"].count("\n")


def test_a_part_that_was_copied_reordered_and_broken_is_found(book):
    half = "\n".join(re.split(r"\n(?=def )", CODE["student09"])[1:5][::-1])
    others = {name: code for name, code in CODE.items() if name != "student04"}
    found = pairs(book, others | {"x": f"def (:\n{half}\n{CODE['student04']}"})
    assert found == [{"student06", "student07"}, {"student09", "x"}]


def test_code_from_the_handout_is_no_evidence(book):
    given = CODE["student09"]
    programs = {"a": given, "b": given + "\nx = 1", "c": CODE["student04"]}
    assert pairs(book, programs) == [{"a", "b"}]
    provided = tuple(re.findall(r"(?m)^def (\w+)", given))
    book.record_scheme(replace(book.scheme, reference=given, provided=provided))
    assert pairs(book, programs) == []


def test_what_most_of_the_class_shares_is_no_evidence(book):
    shared = {f"s{index}": f"{CODE['student09']}\nx = {index}" for index in range(6)}
    assert pairs(book, shared) == []
    assert pairs(book, dict.fromkeys(shared, CODE["student09"])) == []


def test_identical_files_are_a_pair_unless_a_group_handed_in_one(book):
    twins = dict.fromkeys("ab", CODE["student09"])
    assert pairs(book, twins, origin="group 1") == []
    assert pairs(book, twins) == [{"a", "b"}]
    assert shared_lines(*twins.values(), find_similar(book))


def test_a_class_with_no_code_has_no_pairs(book):
    assert pairs(book, {}) == pairs(book, {"a": "", "b": "x"}) == []
