"""What the name of a file or folder says about it."""

import os
import re
from collections.abc import Iterable
from functools import cache

from fairmark.intake.records import Wanted, WantedFile

_CODE = re.compile(r"\.(py|ipynb)(?: ?\(\d+\))?(?:\.(?:py|ipynb|txt|json))*$", re.IGNORECASE)
_SUFFIX = re.compile(r"(?<=.)(?:\.tar)?\.[A-Za-z0-9]{1,5}$")
_HANDOUT = re.compile(r"(test_public.*|conftest|experiment)\.py|assignment\.toml|data|readme\b.*")
_PAPERWORK = re.compile(
    r".*\.(csv|tsv|xlsx?|ods|toml|ya?ml|cfg|ini|md|log|sqlite|whl)|(index\.html|licen[cs]e|makefile)"
    r"|requirements\.txt"
)
_DOCUMENT = re.compile(r".*\.(zip|pdf|docx?|rtf|odt|pages|rar|7z|t?gz|tar)", re.IGNORECASE)
_CLASS = "submissions|submitted|subs|class|students|downloads?"
_WORDS = (
    r"(?:hw|homework|assignment|lab|pset|ps|project|exercise|untitled|version|v)[ _-]?\d{0,2}"
    f"|{_CLASS}|solutions?|submission|handout|notebooks?|answers"
    "|report|main|src|code|work|tests?|final|old|new|draft|backup|fixed|copy(?: of| \\d+)?|my(?=.)"
)


def is_code(name: str) -> bool:
    return bool(_CODE.search(name))


def is_handout(name: str) -> bool:
    """Whether it came with the handout, and is not where the work is done."""
    return bool(_HANDOUT.fullmatch(name.lower()))


def is_paperwork(name: str) -> bool:
    """Whether it is what staff and LMSs keep beside submissions."""
    return is_handout(name) or bool(_PAPERWORK.fullmatch(name.lower()))


def could_be_handed_in(name: str) -> bool:
    """Whether someone might send it as their whole work, unlike a figure or a table."""
    return is_code(name) or bool(_DOCUMENT.fullmatch(name))


def is_for_a_class(name: str) -> bool:
    return bool(re.search(rf"(?<![a-z])(?:{_CLASS})(?![a-z])", name.lower()))


def stem(name: str) -> str:
    """`hw4` for `hw4.py`, `hw4.PY`, `hw4.ipynb.json` and `hw4.zip`."""
    return (_CODE if is_code(name) else _SUFFIX).sub("", name) or name


def original(name: str) -> str:
    """A stem without the number that a browser or Canvas adds to a second copy."""
    return re.sub(r"(?: ?\(\d+\))?(?:-\d+)?$", "", name, count=1)


def copy_number(name: str) -> int:
    """2 for `hw (2).py` and `hw-2.py`, and 0 for `hw.py`."""
    found = re.search(r"(?:\((\d{1,3})\)|-(\d{1,3}))$", stem(name))
    return int(found[1] or found[2]) if found else 0


def likeness(name: str, path: str) -> int:
    """How like the assignment's `path` a file's name is.

    1 if it holds that stem, 2 if that is its stem, and one more for each folder that agrees.
    """
    *folders, base = name.casefold().split("/")
    *homes, wanted = stem(path).casefold().split("/")
    own = stem(base)
    if not {own, original(own)} & {wanted, "_".join([*homes, wanted])}:
        return int(wanted in own)
    return 2 + len(os.path.commonprefix([folders[::-1], homes[::-1]]))  # noqa: RUF071


def is_given(name: str, wanted: Wanted) -> bool:
    """Whether it is a copy of a file that ships whole, even if an LMS moved and renamed it."""
    if not wanted.given:
        return False
    paths = _by_name(wanted.given).get(_plain(name), ())
    best = max((likeness(name, path) for path in paths), default=0)
    return best > 1 and all(likeness(name, part.path) < best for part in wanted.files)


@cache
def _by_name(paths: frozenset[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for path in paths:
        found.setdefault(_plain(path), []).append(path)
    return found


def _plain(name: str) -> str:
    """`util.py` for `hw/Util (1).py`."""
    base = name.rpartition("/")[2].casefold()
    return original(stem(base)) + (".py" if is_code(base) else base.removeprefix(stem(base)))


def shared_start(names: Iterable[str], ends: str) -> str:
    """What all the names begin with, up to and with the last of the characters `ends`."""
    start = os.path.commonprefix(list(names))  # noqa: RUF071
    return start[: max(map(start.rfind, ends)) + 1]


def is_generic(name: str, wanted: Wanted) -> bool:
    """Whether a stem names only the work, like `HW4_final (1)`, and so no student."""
    pattern = _generic(
        (wanted.module, wanted.assignment, *wanted.notebooks), wanted.project, wanted.given
    )
    rest, words = pattern.subn("", re.sub(r"\(\d+\)", "", name))
    return words > 0 and not rest.strip(" _-.")


@cache
def _generic(
    stems: tuple[str, ...], project: tuple[WantedFile, ...], given: frozenset[str]
) -> re.Pattern[str]:
    paths = [*(part.path.split("/") for part in project), *(path.split("/")[:1] for path in given)]
    own = {*stems, *(stem(part) for path in paths for part in path)} - {""}
    spelt = (re.sub(r"_|\\[ -]", "[ _-]", re.escape(one)) for one in sorted(own, key=len)[::-1])
    return re.compile(rf"(?<![^\W_])(?:{'|'.join([*spelt, _WORDS])})(?![^\W_])", re.IGNORECASE)
