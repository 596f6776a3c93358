"""A save holds only for what its marker saw. Each marker here has a browser of their own."""

from fractions import Fraction

import pytest

from markers import click, points, press, with_rubric, write

ESSAY = "mark/{}/essay"


def comment_of(book, student):
    return book.marks_of(student).questions["essay"].marking.comment


def test_no_click_after_a_refusal_overwrites_the_other_marker_and_no_typing_is_lost(book, marker):
    write(book, "ada", "One.")
    first, second = marker(ESSAY, "ada"), marker(ESSAY, "ada")
    second.fill("[name=comment]", "Second's view.")
    press(first, "f", "c", "First's view.", "Enter")
    boxes = [second.locator(f"[value='toggle {key}']").bounding_box() for key in (1, 2)]
    for box in boxes:
        second.mouse.click(box["x"] + box["width"] - 9, box["y"] + 9)
        press(second)
    assert (points(book), comment_of(book, "ada")) == ({"ada": 2}, "First's view.")
    assert "changed this mark" in second.inner_text("#notice")

    click(second, "#notice button")
    click(second, "[value='toggle 1']")
    assert (points(book), comment_of(book, "ada")) == ({"ada": 1.5}, "First's view.")
    assert "Second's view." in second.inner_text("#unsaved")


@pytest.mark.parametrize("change", ["removed", "rewritten"])
@pytest.mark.parametrize("keys", [["1"], ["Enter", "1"]], ids=["here", "on the next answer"])
def test_a_key_never_gives_an_item_that_its_marker_has_not_seen(book, marker, change, keys):
    write(book, "ada", "One.")
    write(book, "bo", "Two.")
    editor, other = marker(ESSAY, "ada"), marker(ESSAY, "ada")
    press(editor, "e")
    if change == "removed":
        click(editor, "[value='remove 1']")
    else:
        press(editor, "2", "Tab", " And more.", "Enter")
    press(other, *keys)
    assert points(book) == {"ada": None, "bo": None}
    assert "rubric" in other.inner_text("#notice")
    press(other, "Escape", "2")
    assert {*points(book).values()} == {None, 1.5}  # The second key still gives the second item.


def test_editing_an_item_does_not_vouch_for_an_answer_that_changed_meanwhile(book, marker):
    write(book, "ada", "Right.")
    page = marker(ESSAY, "ada")
    write(book, "ada", "Wrong.")
    press(page, "e", "1", "Enter", "f")
    assert points(book) == {"ada": None}
    assert page.inner_text("#answer") == "Wrong."
    assert page.input_value("[name=points-1]") == "1"


def test_a_click_does_not_land_on_the_answer_that_was_opening(book, marker):
    write(book, "ada", "One.")
    write(book, "bo", "Two.")
    page = marker(ESSAY, "ada")
    page.evaluate("""() => {
        document.querySelector("[data-key=Enter]").click();
        document.querySelector("[value=full]").click();
    }""")
    press(page)
    assert (page.inner_text("#answer"), points(book)["bo"]) == ("Two.", None)


def test_a_rubric_that_a_regrade_changed_stops_the_next_key(book, marker):
    write(book, "ada", "One.")
    page = marker(ESSAY, "ada")
    book.record_scheme(with_rubric(("3/2", "States the claim."), ("1/2", "Proves it for $n$.")))
    press(page, "1")
    assert points(book) == {"ada": None}


def test_an_override_from_a_page_that_is_out_of_date_is_refused_and_its_text_kept(book, marker):
    write(book, "ada", "One.")
    page = marker("student/{}", "ada")
    book.override("ada", "mean", Fraction(1), who="Grace", why="Appeal.")
    page.select_option("[name=question]", "mean")
    press(page, "o", "Tab", "2", "Tab", "Mine.", "Enter")
    assert "Grace changed" in page.inner_text("#notice")
    assert (points(book, "mean"), page.input_value("[name=why]")) == ({"ada": 1}, "Mine.")
