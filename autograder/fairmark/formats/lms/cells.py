"""Putting numbers into one column of a table, and changing nothing else."""

import csv
import io
import re
from itertools import accumulate

from fairmark.errors import FairmarkError
from fairmark.intake.table import Table
from fairmark.text import encoding_of

_QUOTED = r' *"(?:[^"]|"")*+"'


def filled(table: Table, column: int, numbers: dict[int, str], workbook: bool) -> bytes:
    """The table's file with `numbers`, by line, in a column: as a workbook, or else as text."""
    if workbook:
        return _workbook(table, column, numbers)
    if table.separator:
        return _text(table, column, numbers)
    text = io.StringIO()
    for row in (table.header, *table.rows):
        cells = row.cells + [""] * (len(table.header.cells) - len(row.cells))
        cells[column] = numbers.get(row.line, cells[column])
        csv.writer(text).writerow(cells)
    return text.getvalue().encode("utf-8")


def _workbook(table: Table, column: int, numbers: dict[int, str]) -> bytes:
    import openpyxl

    book = openpyxl.load_workbook(io.BytesIO(table.path.read_bytes()))
    for line, number in numbers.items():
        book[table.sheet].cell(line, column + 1, float(number))
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def _text(table: Table, column: int, numbers: dict[int, str]) -> bytes:
    """Splice the numbers in, so that the encoding, quoting and line ends stay byte for byte."""
    data = table.path.read_bytes()
    codec = encoding_of(data, table.path)
    if codec.startswith("utf-32"):
        raise FairmarkError(f"{table.path}: no LMS imports UTF-32. Save it as UTF-8.")
    if codec == "utf-16":  # Its mark must stay as it is.
        codec = "utf-16-be" if data.startswith(b"\xfe\xff") else "utf-16-le"
    elif not codec.startswith("utf-16"):
        codec = "latin-1"  # It maps each byte to itself, which serves all that extend ASCII.
    text = data.decode(codec, "surrogatepass").replace("\0", "")
    starts = [0, *accumulate(map(len, io.StringIO(text, newline="")))]
    separator = table.separator
    field = rf"(?:{_QUOTED})?+[^{re.escape(separator)}\r\n]*+"
    closed, last = re.compile(field + re.escape(separator)), re.compile(field)
    comma = _decimal_comma(table)
    pieces, done = [], 0
    for line, number in sorted(numbers.items()):
        start, short = starts[line - 1], column
        while short and (match := closed.match(text, start)):
            start, short = match.end(), short - 1
        end = next(last.finditer(text, start)).end()
        start = end if short else start  # The row ends before the column.
        number = number.replace(".", ",") if comma else number
        if separator in number or text.startswith('"', start):
            number = f'"{number}"'
        pieces += [text[done:start], separator * short, number]
        done = end
    return "".join([*pieces, text[done:]]).encode(codec, "surrogatepass")


def _decimal_comma(table: Table) -> bool:
    """As most of the file's own numbers have it; failing those, as its separator implies."""
    cells = (cell for row in table.rows[:200] for cell in row.cells)
    signs = [m[1] for cell in cells if (m := re.fullmatch(r"\s*\d+([.,])\d+\s*", cell))]
    return signs.count(",") > signs.count(".") if signs else table.separator == ";"
