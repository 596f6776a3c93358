"""A course's site beside `grade` and plain pytest, on one homework and the same cores.

    python benchmarks/course.py [--size light] [--students 500] [--soak 10000]

The server is the real command, on loopback. The students are threads of this process, so they
share its cores. One check of each question's four is public.
"""

import argparse
import contextlib
import csv
import http.client
import json
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median
from typing import Any

import homework
import psutil
from measuring import FAIRMARK, grade

from fairmark.gradebook import open_gradebook
from fairmark.term.site import IDLE

PART = (
    '--b\r\nContent-Disposition: form-data; name="files"; filename="{}.py"\r\n\r\n{}\r\n--b--\r\n'
)
RUSH = 57  # Seconds over which the class hands in. They end with the deadline's own minute.
LONGEST = 3600  # Seconds to wait for anything.


class Site:
    def __init__(self, folder: Path, server: psutil.Popen) -> None:
        self.folder, self.server = folder, server
        self.url = server.stdout.readline().partition("/enter")[0]
        command = [FAIRMARK, "links", folder / "course.toml", "--out", folder / "links.csv"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        with (folder / "links.csv").open() as file:
            self.tokens = {row["student"]: row["link"][-43:] for row in csv.DictReader(file)}

    def ask(self, student: str, address: str, code: str | None = None) -> Any:
        headers = {"Authorization": f"Bearer {self.tokens[student]}", "Origin": self.url}
        headers["Content-Type"] = "multipart/form-data; boundary=b"
        body = code and PART.format(homework.MODULE, code).encode()
        with contextlib.closing(http.client.HTTPConnection(self.url[7:], timeout=LONGEST)) as link:
            link.request("POST" if code else "GET", f"/api/assignments{address}", body, headers)
            answer = json.load(link.getresponse())
        return sys.exit(answer["error"]) if "error" in answer else answer

    def hand_in(self, student: str, name: str, code: str) -> dict[str, Any]:
        """As `fairmark submit` does. Gives the receipt, and the waits for it and for feedback."""
        began = time.time()
        receipt = self.ask(student, f"/{name}", code)
        receipt |= {"sent": began, "received": time.time() - began}
        while (waited := time.time() - began) < LONGEST:
            if (reply := self.ask(student, f"/{name}/attempts/{receipt['attempt']}"))["feedback"]:
                break
            time.sleep(max(reply["wait"], waited / 5))
        return receipt | {"feedback": time.time() - began}

    def drained(self, name: str, attempts: int) -> list[Any]:
        """Waits until the gradebook has marks for that many attempts."""
        with open_gradebook(self.folder / "results" / name) as book:
            until(lambda: sum(len(h.attempts) for h in book.handins().values()) >= attempts)
            until(lambda: not any(marks.pending for marks in book.marks()))
            return book.marks()


def until(condition: Callable[[], object], seconds: float = LONGEST) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            sys.exit("The site did not get there in time.")
        time.sleep(0.25)


def write_source(folder: Path, size: str) -> Path:
    hidden = homework.write_assignment(folder, size) / "test_hidden.py"
    head, *tests = re.split(r"(?=\n@pytest\.mark\.question)", hidden.read_text())
    hidden.write_text(head + "".join(test for test in tests if "_0(" not in test))
    (folder / "test_public.py").write_text(head + "".join(test for test in tests if "_0(" in test))
    return folder


@contextlib.contextmanager
def serving(folder: Path, students: list[str], due: datetime) -> Iterator[Site]:
    text = 'title = "Rush"\nroster = "roster.csv"\ntimezone = "UTC"\npenalty = "10%"\n'
    text += "slip_days = 3\n[limits]\nper_minute = 1000\n"
    for name, days in (("rush", 0), ("burst", 1), ("soak", 2)):
        text += f'[assignments.{name}]\nsource = "source"\nhandout = "roster.csv"\n'
        text += f'due = "{due + timedelta(days):%Y-%m-%d %H:%M}"\n'
    (folder / "course.toml").write_text(text)
    (folder / "roster.csv").write_text("\n".join(["student", *students]))
    command = [FAIRMARK, "serve", folder / "course.toml", "--port", "0"]
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield Site(folder, server)
        finally:
            server.terminate()


def rush(site: Site, name: str, work: dict[str, str], seconds: float, peer: Any) -> None:
    began, done, answers = time.time(), threading.Event(), []

    def student(number: int, id: str) -> dict[str, Any]:
        time.sleep(max(0, began + seconds * number / len(work) - time.time()))
        return site.hand_in(id, name, work[id])

    def bystander() -> None:
        while not done.wait(0.5) and time.time() < began + LONGEST:
            asked = time.time()
            site.ask("bystander", "")
            answers.append(time.time() - asked)

    with ThreadPoolExecutor(len(work) + 1) as threads:
        threads.submit(bystander)
        try:
            waiting = threads.map(student, range(len(work)), work)
            marks = {each.student: each for each in site.drained(name, len(work))}
            ended, receipts = time.time(), dict(zip(work, waiting, strict=True))
        finally:
            done.set()
    times = {id: datetime.fromisoformat(receipt["time"]) for id, receipt in receipts.items()}
    lost = sum(marks[id].handin.time != times[id] for id in work)
    late = sum(marks[id].lateness.late for id in work)
    differ = sum(marks[id].raw != float(peer.marks[id]["total"]) for id in work)
    last = max(receipt["sent"] for receipt in receipts.values())
    print(f"{len(work)} hand-ins within {last - began:.1f} s: {lost} lost, {late} late, ", end="")
    print(f"{differ} marked otherwise than by grade")
    waits = {
        key: [receipt[key] for receipt in receipts.values()] for key in ("received", "feedback")
    }
    waits["stamped"] = [times[id].timestamp() - receipts[id]["sent"] for id in work]
    for label, some in (waits | {"another's page": answers or [0]}).items():
        print(f"  {label:15} median {median(some):6.2f} s, longest {max(some):6.2f} s")
    for label, start in (("first", began), ("last", last)):
        taken = ended - start
        print(f"  drained {taken:.1f} s after the {label}: {taken / peer.seconds:.2f} times grade")


def idle_feedback(site: Site, source: Path, work: dict[str, str]) -> None:
    copy, ours, theirs = shutil.copytree(source, source.with_name("copy")), [], []
    (copy / "test_hidden.py").unlink()
    for id, code in list(work.items())[:8]:
        ours.append(site.hand_in(id, "soak", code)["feedback"])
        site.drained("soak", len(ours))
        (copy / f"{homework.MODULE}.py").write_text(code)
        began = time.time()
        subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=copy, capture_output=True)
        theirs.append(time.time() - began)
    warm, plain = median(ours[1:]), median(theirs[1:])
    print(f"Feedback on an idle site: {warm:.3f} s, {warm / plain:.2f} times plain pytest on the")
    print(f"  public tests ({plain:.3f} s). With its engine stopped: {ours[0]:.2f} s")


def soak(site: Site, work: dict[str, str], count: int) -> None:
    ids, sizes, step = list(work), [], max(1, count // 10)

    def send(number: int) -> None:
        id = ids[number % len(ids)]
        site.ask(id, "/soak", f"{work[id]}\nATTEMPT = {number}\n")

    for start in range(0, 10 * step, step):
        with ThreadPoolExecutor(min(8, len(ids))) as threads:
            list(threads.map(send, range(start, start + step)))
        site.drained("soak", min(8, len(ids)) + start + step)
        family = [site.server, *site.server.children()]
        sizes.append([process.memory_info().rss / 2**20 for process in family])
    print(f"Memory in MiB after each {step} of {10 * step} hand-ins")
    print("  the server:  ", *(f"{own[0]:4.0f}" for own in sizes))
    print("  its children:", *(f"{sum(own[1:]):4.0f}" for own in sizes))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--size", choices=homework.SIZES, default="light")
    parser.add_argument("--students", type=int, default=500)
    parser.add_argument("--soak", type=int, default=10_000, help="0 leaves it out")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        source = write_source(folder / "source", arguments.size)
        files = homework.write_class(folder / "class", arguments.students)
        work = {file.stem: file.read_text() for file in sorted(files.iterdir())}
        peer = grade(source, files, folder / "graded")
        print(f"grade takes {peer.seconds:.1f} s for {len(work)} students")
        due = (datetime.now(UTC) + timedelta(seconds=90)).replace(second=0, microsecond=0)
        with serving(folder, [*work, "bystander"], due) as site:
            idle_feedback(site, source, work)
            time.sleep(max(0, due.timestamp() - time.time()))
            rush(site, "rush", work, due.timestamp() + RUSH - time.time(), peer)
            rush(site, "burst", work, 0, peer)
            if arguments.soak:
                soak(site, work, arguments.soak)
            began = time.time()
            until(lambda: not site.server.children(), 2 * IDLE)
            print(f"No process is left {time.time() - began:.0f} s after the last grading")


if __name__ == "__main__":
    main()
