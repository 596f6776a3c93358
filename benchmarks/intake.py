"""Intake and export of 10,000 submissions against 1,000, each in a process of its own.

python benchmarks/intake.py    # Fails if time grows faster than the class, or past 300 MiB.
"""

import json
import multiprocessing
import random
import resource
import sys
import tempfile
import time
import zipfile
from fractions import Fraction
from pathlib import Path

from fairmark.assignment import Question
from fairmark.formats.lms.grades import export_grades
from fairmark.gradebook import Handin, Scheme, open_gradebook
from fairmark.intake import Wanted, open_download, read_program, read_roster

SIZES = (1_000, 10_000)
MAX_RATIO, MAX_MIB = 15, 300  # Linear is 10, plus what caches and garbage collection add.
NAMES = tuple(f"function_{n}" for n in range(8))
FILES = {
    "canvas": "student{0}_{0}_{0}1_hw.{1}",
    "moodle": "Student {0}_{0}_assignsubmission_file/hw.{1}",
    "folders": "{0}/hw.{1}",
}


def notebook(sources, output=""):
    outputs = [{"output_type": "display_data", "data": {"image/png": output}, "metadata": {}}]
    code = {"cell_type": "code", "execution_count": 1, "outputs": outputs, "metadata": {}}
    cells = [code | {"source": source.splitlines(True)} for source in sources]
    answer = {"cell_type": "markdown", "source": "So.", "metadata": {"tags": ["answer:essay"]}}
    document = {"cells": [*cells, answer], "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
    return json.dumps(document)


def functions(rng):
    return [
        f"def {name}(x):\n" + "".join(f"    x += {rng.random()}  # step\n" for _ in range(20))
        for name in NAMES
    ]


def make_class(folder, layout, size):
    """Half scripts and half notebooks, of about 6 kB, with a Canvas export that lists everyone."""
    rng = random.Random(size)
    with zipfile.ZipFile(
        folder / "class.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as packed:
        for id in range(1, size + 1):
            sources = functions(rng)
            kind, text = ("py", "\n".join(sources)) if id % 2 else ("ipynb", notebook(sources))
            packed.writestr(FILES[layout].format(id, kind), text)
        if layout == "folders":
            packed.extractall(folder / "class")
    rows = (f"Student {id},{id},,,A,\n" for id in range(1, size + 1))
    header = "Student,ID,SIS User ID,SIS Login ID,Section,hw (1)\n"
    (folder / "export.csv").write_text(header + "".join(rows), encoding="utf-8")


def measure(folder, layout, size):
    """CPU seconds of intake and of export, and the peak memory in MiB."""
    start = time.process_time()
    path = folder / ("class" if layout == "folders" else "class.zip")
    roster = read_roster(folder / "export.csv")
    with open_download([path], Wanted("hw", NAMES, ("essay",)), roster) as download:
        attempts = [one.attempt for one in download.submissions() if one.program]
        assert len(attempts) == len(download.ledger) == size
    intake = time.process_time() - start
    with open_gradebook(folder, create=True) as book, book.transaction(write=True):
        book.record_scheme(Scheme("hw", "hw", "hw", (Question("a", Fraction(7), (), (), True),)))
        for one in attempts:
            book.record_handin(Handin(one.student, one.name, origin=one.origin, lms=one.lms))
    export = float("inf")
    for _ in range(3):  # It is short enough for one run to be mostly noise.
        start = time.process_time()
        done = export_grades(folder, folder / "upload.csv", into=folder / "export.csv")
        export = min(export, time.process_time() - start)
    assert len(done.marked) == size
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return intake, export, peak / (2**20 if sys.platform == "darwin" else 2**10)


def heavy_notebook():
    import nbformat

    text = notebook(functions(random.Random(0)), "A" * 2_500_000)
    data, times = text.encode(), []
    for read in (lambda: read_program("hw.ipynb", data), lambda: nbformat.reads(text, 4)):
        read()
        start = time.process_time()
        read()
        times.append(time.process_time() - start)
    print(f"A notebook with 20 MB of outputs: {times[0]:.3f} s, and {times[1]:.3f} s in nbformat")


def main():
    ok = True
    for layout in FILES:
        results = []
        for size in SIZES:
            with tempfile.TemporaryDirectory() as folder:
                make_class(Path(folder), layout, size)
                with multiprocessing.get_context("spawn").Pool(1) as pool:
                    results.append(pool.apply(measure, (Path(folder), layout, size)))
        for step, small, large in zip(("intake", "export"), *results, strict=False):
            print(f"{layout:8} {step}: {small:.2f} s, then {large:.2f} s ({large / small:.1f}x)")
            ok &= large / small <= MAX_RATIO
        print(f"{layout:8} memory: {results[1][2]:.0f} MiB")
        ok &= results[1][2] <= MAX_MIB
    heavy_notebook()
    return 0 if ok else 1


if __name__ == "__main__":
    sys.exit(main())
