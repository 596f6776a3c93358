"""Blacking out a student's name and ids where their own work mentions them."""

import builtins
import keyword
import re
import unicodedata

from fairmark.gradebook import Handin, Scheme

BLACK = "███"
DIGITS = 5  # A shorter number is more likely part of an answer than an id.
# A pasted picture and a LaTeX command such as \xi are each one word, and so stay whole.
_WORD = re.compile(r"base64,[A-Za-z0-9+/=]+|\\[a-z]+|[^\W_]+")


def plain(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def vocabulary(scheme: Scheme) -> set[str]:
    """The words that every answer needs. Max's `max` stays, and gives nothing away."""
    written = (f"{each.prompt} {each.model_answer}" for each in scheme.written.values())
    return set(
        _WORD.findall(" ".join((scheme.reference, *written, *keyword.kwlist, *dir(builtins))))
    )


def unnamed(text: str, handin: Handin, kept: set[str]) -> str:
    name = _WORD.findall(plain(handin.name))
    ids = _WORD.findall(plain(" ".join((handin.student, *handin.aliases, *handin.members))))
    words = (*name, *ids, "".join(name), "".join(name[::-1]))
    own = {word for word in words if len(word) >= (DIGITS if word.isdecimal() else 2)}
    text = unicodedata.normalize("NFC", text)
    found = {word for word in set(_WORD.findall(text)) - kept if plain(word) in own}
    return _WORD.sub(lambda word: BLACK if word[0] in found else word[0], text) if found else text
