"""How much of the assignment a file has done. Its code may not parse, so this reads lines."""

import re
from collections.abc import Collection, Iterable

HOLE = re.compile(r"^(?:.*= *|[ \t]*)\.\.\. *$|^[ \t]*raise NotImplementedError.*", re.MULTILINE)
_PROSE = re.compile(
    r"""^[ \t]*+[rR]?("{3}|'{3})[\s\S]*?\1|#.*"""
    r"""|(?P<string>("{3}|'{3})[\s\S]*?\3|"[^"\n]*+"|'[^'\n]*+')""",
    re.MULTILINE,
)
_DEFINITION = re.compile(
    r"^(?P<indent>[ \t]*+)"
    r"(?:(?:(?:async +)?def|class) +(?P<name>\w+)"
    r"|\(?(?P<targets>\w++(?: *, *\w++)*+)\)? *(?::[^=\n]++)?=(?!=))"
    r"(?P<code>.*(?:\n(?P=indent)[ \t)\]}].*)*+)",
    re.MULTILINE,
)


def code_lines(sources: Iterable[str]) -> tuple[str, ...]:
    """The lines that do something: no comments, docstrings or blank lines."""
    code = (_PROSE.sub(lambda match: match["string"] or "", source) for source in sources)
    return tuple(line.rstrip() for text in code for line in text.split("\n") if line.strip())


def definitions(sources: Iterable[str], names: Collection[str]) -> dict[str, str]:
    """The code of each of `names` that is defined, as a function, a class or a variable."""
    defined: dict[str, str] = {}
    assigned: dict[str, str] = {}
    for match in _DEFINITION.finditer("\n".join(code_lines(sources))):
        if match["name"] in names:
            defined[match["name"]] = match["code"]
        for name in re.findall(r"\w+", match["targets"] or ""):
            if name in names and not is_written(assigned.get(name, "")):
                assigned[name] = match["code"]
    return assigned | defined  # `accuracy = accuracy(y, p)` only uses the function.


def is_written(code: str) -> bool:
    """Whether a definition has no hole left in it. One below a `return` is a leftover."""
    lines = [line.rstrip() for line in code.split("\n") if line.strip()]
    for before, line in zip(["", *lines], lines, strict=False):
        text = line.lstrip()
        returned = before.startswith(line[: -len(text)] + "return")
        if text.startswith("raise NotImplementedError") and not returned:
            return False
    if len(lines) > 1:
        return not (lines[-1].strip() in ("pass", "...") and lines[-2][0] not in " \t")
    return bool(lines) and not lines[0].endswith((":", "...", "pass", "NotImplementedError"))
