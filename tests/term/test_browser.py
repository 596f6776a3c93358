"""Two students and a marker, from release to a settled appeal, in Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from courses import (
    ANSWERS,
    NEARLY,
    WRONG,
    assignment,
    eventually,
    links_of,
    serving,
    table,
    write_course,
)
from fairmark.gradebook import open_gradebook

FLAGS = "gpu quic background-networking component-update sync"
HOSTILE = "</blockquote><img src=x onerror=console.log('ran')><script>console.log('ran')</script>"
DROP = """([name, text]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([text], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


@pytest.fixture
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        flags = [f"--disable-{flag}" for flag in FLAGS.split()]
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


def shows(page, text):
    expect(page.locator("main")).to_contain_text(text)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def tab_to(page, selector):
    for _ in range(30):
        page.keyboard.press("Tab")
        if page.evaluate("selector => document.activeElement.matches(selector)", selector):
            return
    raise AssertionError(f"The keyboard does not reach {selector}.")


def choose(page, files):
    listed = [
        {"name": name, "mimeType": "text/plain", "buffer": data} for name, data in files.items()
    ]
    page.set_input_files("[type=file]", listed)


def test_two_students_and_a_marker_go_from_release_to_a_settled_appeal(tmp_path, browser):
    unreleased = "[limits]\nupload_mb = 1\n" + assignment(
        due="2999-01-02 12:00", opens="2999-01-01 12:00"
    )
    path, requests, printed = write_course(tmp_path, unreleased), [], []

    def visit(link, width):
        page = browser.new_context(viewport={"width": width, "height": 800}).new_page()
        page.on("request", lambda request: requests.append((request.url, request.headers)))
        page.on("console", lambda message: printed.append(message.text))
        page.on("pageerror", lambda error: printed.append(f"ran into {error}"))
        page.goto(link, wait_until="commit")
        page.wait_for_selector("nav")
        return page

    with serving(path) as server:
        links = links_of(path) | links_of(path, staff="Grace Marker")
        ada, bo, grace = map(visit, links.values(), (360, 1280, 1280))
        shows(ada, "No assignment has opened yet.")
        path.write_text(path.read_text().replace("2999-01-01", "2020-01-01"))
        eventually(lambda: "hw1" in ada.reload().text())

        tab_to(ada, "main a")  # Ada has a narrow screen, and no mouse.
        ada.keyboard.press("Enter")
        shows(ada, "Nothing is handed in.")
        with ada.expect_download() as download:
            ada.get_by_text("Download the handout").press("Enter")
        assert download.value.suggested_filename == "handout.zip"
        for content, said in ((b"#" * 1_000_001, "over the limit of 1 MB"), (b"", "is empty")):
            choose(ada, {"stats.py": content})
            ada.get_by_role("button", name="Hand in").press("Enter")
            expect(ada.get_by_role("alert")).to_contain_text(said)
        tab_to(ada, "[type=file]")
        choose(ada, {"stats.py": NEARLY, "answers.md": ANSWERS + HOSTILE.encode()})
        tab_to(ada, "main button")
        ada.keyboard.press("Enter")
        shows(ada, "Attempt 1 was received, and it counts.")
        shows(ada, "We read stats.py")

        bo.goto(f"{server.url}/assignments/hw1")
        bo.evaluate(DROP, ["<img src=x onerror=console.log('ran')>.py", WRONG.decode()])
        server.kill()
    bo.keyboard.press("Enter")
    shows(bo, "There is NO receipt")

    with serving(path, server.port):
        bo.keyboard.press("Enter")
        shows(bo, "Attempt 1 was received, and it counts.")
        shows(bo, "finds the midpoint of two values")
        with open_gradebook(tmp_path / "results/hw1") as book:
            eventually(lambda: [marks.total for marks in book.marks()] == [6, 4])

        grace.reload()
        shows(grace, "2 of 2 handed in")
        grace.click("main h2 a")
        grace.get_by_role("link", name="Bo Test").click()
        shows(grace, "onerror")
        grace.go_back()
        grace.get_by_role("link", name="Ada Test").click()
        grace.get_by_role("link", name="Marks and code").click()
        grace.locator("details.question", has_text="Squares keep").evaluate("it => it.open = true")
        grace.locator("details[open]").get_by_role("link", name="Mark or comment").click()
        grace.wait_for_selector(".choice")
        grace.wait_for_load_state()
        grace.keyboard.type("1")
        grace.wait_for_selector(".choice[aria-pressed=true]")
        grace.get_by_role("link", name="Back to hw1").click()
        grace.get_by_label("End hand-in before the deadline").check()
        grace.get_by_role("button", name="Publish the marks").click()
        shows(grace, "Marks are published")

        ada.goto(server.url)
        ada.get_by_text("8 / 9").press("Enter")
        shows(ada, "says that they would cancel")
        ada.select_option("[name=question]", "mean")
        ada.fill("[name=text]", HOSTILE)
        ada.get_by_role("button", name="Send the request").press("Enter")
        shows(ada, "with the staff")

        grace.get_by_role("link", name="Requests").click()
        shows(grace, HOSTILE)
        grace.fill("[name=text]", "The handout was unclear.")
        grace.fill("[name=points]", "3")
        grace.get_by_role("button", name="Send the reply").click()
        shows(grace, "None to answer.")
        ada.reload()
        shows(ada, "The mark went from 2 to 3.")
        shows(ada, "9 / 9")
        bo.goto(f"{server.url}/assignments/hw1/marks")
        shows(bo, "4 / 9")
        assert "unclear" not in bo.content()

    assert table(tmp_path / "results/hw1/grades.csv")["ada"]["total"] == "9"
    with open_gradebook(tmp_path / "results/hw1") as book:
        assert book.marks_of("ada").questions["why"].marking.who == "Grace Marker"
    tokens = [link.partition("#")[2] for link in links.values()]
    assert not [token for token in tokens if token in str(requests) + ada.url + server.log]
    assert not [text for text in printed if text.startswith("ran")]
