"""index.html and the app's overview are one view of the class, so each test runs on both."""

from fractions import Fraction

import pytest

from fairmark.gradebook import Handin
from fairmark.records import Hint, Outcome, Verdict
from fairmark.report.files import write_reports
from markers import click, coded, press, with_outcome, write

HOSTILE = '</script><img src=x onerror="document.body.remove()">'


@pytest.fixture(params=["index.html", "app"])
def overview(request, book, tab):
    def opened(**size):
        if request.param == "app":
            return request.getfixturevalue("marker")(**size)
        write_reports(book)
        return tab((book.folder / "index.html").as_uri(), **size)

    return opened


def listed(page, column=1):
    return page.locator(f"#students td:nth-child({column})").all_inner_texts()


def test_marks_by_hand_for_unreadable_or_missing_work_are_in_the_figures(book, overview):
    write(book, "ada")
    book.record_handin(Handin("absent"))
    book.record_handin(Handin("on paper"))
    book.record_handin(Handin("broken", origin="hw.pdf", unreadable="It is a PDF."))
    book.override("on paper", "mean", Fraction(2), who="Grace", why="Read it.")
    book.override("broken", "mean", Fraction(3), who="Grace", why="Read it.")
    figures = " ".join(overview().inner_text("#scores").split())
    assert "for the 3 with marks 3 median 4 mean 2 lowest 7 highest" in figures


def test_every_count_leads_to_its_students_with_a_label_in_sight(book, overview):
    for index in range(12):
        hints = (Hint(f"mistake_{index:02}", "No."),)
        coded(
            book, f"s{index}", f"{index}", with_outcome(Outcome("m1", Verdict.WRONG), hints=hints)
        )
    write(book, "right")
    book.record_handin(Handin("absent"))
    page = overview()
    for count, students in {
        "text=1 missing": ["absent"],
        "#scores a[title^='7 to']": ["right"],
        "#questions a:text-is('1 with full marks')": ["right"],
    }.items():
        page.click(count)
        assert listed(page) == students
    page.click("summary:text('4 more')")
    page.click(".item:has-text('mistake_11') a")
    label = page.locator("#students .filter")
    assert (listed(page), "mistake_11" in label.inner_text()) == (["s11"], True)
    assert 0 < label.bounding_box()["y"] < page.locator("#students td").first.bounding_box()["y"]


def test_a_filter_and_a_search_survive_a_visit_to_a_student(book, overview):
    for student in ("ada", "adam", "bo"):
        write(book, student, failing=() if student == "adam" else {"m1"})
    page = overview()
    page.click(".item:has-text('title of m1') a")
    page.fill("#students input", "ad")
    page.click("#students td > *")
    if page.locator(".detail").count():
        page.click(".detail a")
    page.wait_for_selector("#students", state="detached")
    page.go_back()
    page.wait_for_selector("#students td")
    assert (listed(page), page.input_value("#students input")) == (["ada"], "ad")
    page.go_back()
    page.wait_for_selector("#students .filter", state="hidden")
    assert listed(page) == ["ada", "adam", "bo"]


def test_search_finds_a_name_however_it_is_typed(book, overview):
    names = [
        "张, 伟",
        "Søren Kierkegaard",
        "Liam O’Brien",
        "Shea D'Arcy",
        "Łukasz López",
        "राम शर्मा",
    ]
    for index, name in enumerate(names):
        write(book, f"s{index}", name=name, aliases=(f"login{index}",))
    page = overview()
    typed = {"张伟": 0, "soren": 1, "o'brien": 2, "d’arcy": 3, "LOPEZ lukasz": 4, "शर्मा": 5}
    for query, index in (typed | {"obrien": 2, "SØREN": 1, "login3": 3}).items():
        page.fill("#students input", query)
        assert listed(page) == [f"s{index}"], query


def test_a_long_list_sorts_by_number_and_name_and_keeps_its_names_in_sight(book, overview):
    with book.transaction(write=True):
        for index in range(1, 121):
            book.record_handin(Handin(f"s{index}", name={7: "Åberg", 8: HOSTILE}.get(index, "Bo")))
    page = overview(width=390)
    assert (listed(page)[:3], len(listed(page))) == (["s1", "s2", "s3"], 100)
    page.click("#students th:has-text('name') button")
    assert listed(page, 2)[:3] == [HOSTILE, "Åberg", "Bo"]
    page.locator("#students .more").scroll_into_view_if_needed()
    before = page.evaluate("scrollY")
    page.click("#students .more")
    assert (len(listed(page)), page.evaluate("scrollY")) == (120, before)
    page.eval_on_selector("#students .wide", "box => box.scrollTo(999, 999)")
    box, heading, name = (
        page.locator(f"#students {part}").first.bounding_box() for part in (".wide", "th", "td")
    )
    assert (heading["y"], name["x"]) == pytest.approx((box["y"], box["x"]), abs=1)
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_hiding_names_leaves_no_search_in_the_page_or_its_address(book, marker):
    write(book, "alovelace", name="Ada Lovelace")
    page = marker()
    press(page, "/", "lovelace", "Escape")
    click(page, "#hide")
    assert len(listed(page)) == 1
    assert "lovelace" not in (page.url + page.content() + page.input_value("[type=search]")).lower()
