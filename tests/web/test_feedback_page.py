"""feedback.html, as a student's browser shows it."""

from fractions import Fraction

import pytest

from fairmark.gradebook import Policy
from fairmark.records import Hint, Outcome, Verdict
from fairmark.report.files import write_reports
from markers import coded, with_outcome, write


@pytest.fixture
def feedback(book, tab):
    def opened(student):
        write_reports(book)
        return tab((book.folder / student / "feedback.html").as_uri(), width=390)

    return opened


def test_a_student_is_told_that_only_their_lateness_is_undecided(book, feedback):
    book.record_setting("policy", Policy(due="2027-03-12 23:59+00:00", penalty="1"))
    write(book, "ada", "One.")
    book.rubrics.mark(book.marks(), "essay", [1, 2], who="tutor")
    text = feedback("ada").inner_text("main")
    assert "yet to decide whether a late penalty applies" in text
    assert "yet to mark" not in text


def test_a_student_is_told_of_a_missing_answer_missed_items_and_a_reply(book, feedback):
    write(book, "blank")
    write(book, "half", "One.")
    assert "We found no written answer" in feedback("blank").inner_text("#essay")
    book.rubrics.mark(book.marks(["half"]), "essay", [], who="tutor", comment="Hm.", scored=False)
    assert "Proves it" not in feedback("half").content()

    book.rubrics.add("essay", "Another way.", Fraction(1), who="tutor")
    book.rubrics.mark(book.marks(["half"]), "essay", [1], who="tutor")
    book.override("half", "mean", Fraction(1), who="SECRET", why="SECRET", reply="It is `n`.")
    page = feedback("half")
    remarks = [" ".join(each.split()) for each in page.locator(".remark").all_inner_texts()]
    assert remarks == [
        "Reply: It is n.",
        "+0.5 States the claim.",
        "Missed (1.5): Proves it for 𝑛 .",
    ]
    assert "SECRET" not in page.content()


def test_formulas_hints_comments_and_dialogues_keep_their_shape_on_a_phone(book, feedback):
    line = "Insert Coin: 25   Amount Due: 25   Insert Coin: 25   Change Owed: 10"
    dialogue = f"coke.py printed something else, {'and so on, ' * 9}\n{line}\n{'^':>{len(line)}}"
    wrong = Outcome("m1", Verdict.WRONG, detail=dialogue)
    coded(book, "ada", "", with_outcome(wrong, hints=(Hint("h", "Use `x <b>* y` for a*b*c."),)))
    formula = "$$" + " + ".join(f"x_{{{index}}}^2" for index in range(40)) + "$$"
    comment = f"First.\nSecond.\n\n{formula}\n\nAnd {formula[1:-1]}"
    book.rubrics.mark(book.marks(), "essay", [], who="tutor", comment=comment)
    page = feedback("ada")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert page.inner_text(".hint") == "Hint: Use x <b>* y for a*b*c."
    assert "First.\nSecond." in page.inner_text("#essay")
    digit, caret = page.eval_on_selector(
        "#mean pre",
        """(block, width) => [width - 1, 2 * width].map((at) => {
            const range = new Range();
            range.setStart(block.lastChild, at), range.setEnd(block.lastChild, at + 1);
            return range.getBoundingClientRect().x;
        })""",
        len(line),
    )
    assert digit == caret > 390
