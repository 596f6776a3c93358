import json

import nbformat
import pytest

from downloads import MEAN, VARIANCE, WORK, code, markdown, notebook, zipped
from fairmark import FairmarkError
from fairmark.intake import read_program
from fairmark.records import Cell


def sources(name, data):
    program = read_program(name, data.encode() if isinstance(data, str) else data)
    return [cell.source for cell in program.cells]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_encodings_and_line_ends_give_the_same_code(encoding, newline):
    script = f"# Zoë Müller, 李明\nλ = 0.5\n{WORK}"
    saved = script.replace("\n", newline)
    assert sources("hw.py", saved.encode(encoding)) == [script]
    document = json.dumps(json.loads(notebook(saved)), ensure_ascii=False, indent=1)
    assert sources("hw.ipynb", document.replace("\n", newline).encode(encoding)) == [script]


def test_an_encoding_declaration_is_obeyed():
    script = f"# -*- coding: latin-1 -*-\nseñal = 'é'\n{WORK}"
    assert sources("hw.py", script.encode("latin-1")) == [script]


def test_cells_keep_their_text_and_their_place():
    cells = markdown("# Title"), "%%time\ndef broken(:", code("check()", "fairmark-skip"), "", MEAN
    program = read_program("hw.ipynb", notebook(*cells).encode())
    assert program.cells == (Cell("%%time\ndef broken(:", 2), Cell(MEAN, 5))


@pytest.mark.parametrize("version", [2, 3, 4])
def test_every_notebook_format_that_jupyter_writes_is_read(version):
    v4 = nbformat.v4
    cells = [v4.new_markdown_cell("# Title"), v4.new_code_cell(MEAN), v4.new_code_cell(VARIANCE)]
    saved = nbformat.writes(v4.new_notebook(cells=cells), version)
    assert [source.strip() for source in sources("hw.ipynb", saved)] == [
        MEAN.strip(),
        VARIANCE.strip(),
    ]


@pytest.mark.parametrize(
    "more",
    [
        {},
        {"metadata": None},
        {"metadata": {"tags": "fairmark", "colab": {"base_uri": "x"}, "id": "a"}},
        {"outputs": [{"data": {"application/json": [float("nan"), float("inf")]}}]},
        {"outputs": [{"text": "half a pair: \ud83d"}]},
    ],
)
def test_odd_metadata_and_outputs_do_not_matter(more):
    cell = {"cell_type": "code", "source": MEAN} | more
    saved = json.dumps({"cells": [cell], "metadata": {"kernelspec": {"name": "julia"}}})
    assert sources("hw.ipynb", saved) == [MEAN]


def test_content_decides_between_script_and_notebook():
    assert sources("hw.py", notebook(MEAN)) == sources("hw.ipynb", MEAN) == [MEAN]


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("hw.py", b"", "empty"),
        ("hw.ipynb", b" \n", "empty"),
        ("hw.py", b"%PDF-1.7\n", "a PDF"),
        ("hw.py", rb"{\rtf1 def mean}", "rich text"),
        ("hw.py", zipped({"word/document.xml": ""}), "Office"),
        ("hw.py", bytes(range(256)) * 4, "not a text file"),
        ("hw.py", b"#" * 5_000_000, "limit of 4 MiB"),
        ("hw.py", b"#\n" * 200_001, "limit of 200,000 lines"),
        ("hw.ipynb", notebook(*["x"] * 5001).encode(), "limit of 5,000 cells"),
        ("hw.ipynb", b'{"cells": [' + b"{}," * 5_000_001, "millions of values"),
        ("hw.ipynb", b"<!DOCTYPE html>", "web page"),
        ("hw.ipynb", notebook(WORK)[:-30].encode(), "cut short"),
        ("hw.ipynb", b'{"cells": [], "x": ' + b"[" * 200_000, "damaged"),
        ("hw.ipynb", b'{"cells": [3]}', "damaged"),
        ("hw.ipynb", b'{"a": 1}', "not a notebook"),
        ("hw.ipynb", b"sorry", "neither"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_code_is_refused_with_file_and_cause(name, data, cause):
    with pytest.raises(FairmarkError, match=f"{name}: .*{cause}"):
        read_program(name, data)


def test_a_path_brings_the_modules_that_it_imports(tmp_path):
    files = {
        "hw.py": "import random, helper\nfrom tools.sums import total\ndef broken(:",
        "helper.py": "import deeper",
        "deeper.py": "x = 1",
        "tools/sums.py": "from .base import total",
        "tools/base.py": "total = sum",
        "random.py": "1 / 0",
        "unused.py": "y = 2",
    }
    (tmp_path / "tools").mkdir()
    for name, source in files.items():
        (tmp_path / name).write_text(source, encoding="utf-8")
    siblings = read_program(tmp_path / "hw.py").siblings
    assert list(siblings) == ["deeper", "helper", "random", "tools", "tools.base", "tools.sums"]
    assert siblings["deeper"] == "x = 1"
