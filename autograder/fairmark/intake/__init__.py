"""From the files that staff bring to submissions that can be graded.

wanted = Wanted.of(assignment)
with open_download(paths, wanted, roster=read_roster(path)) as download:
    for submission in download.submissions():  # One per student, read on demand.
        ...
    download.ledger  # What became of every file.
    download.missing, download.unmatched  # Who is only on the roster, or only handed in.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from fairmark.intake.documents import read_program
from fairmark.intake.files import File
from fairmark.intake.records import Attempt, Person, Submission, Wanted

if TYPE_CHECKING:
    from fairmark.intake.download import Download, open_download
    from fairmark.intake.roster import read_roster

__all__ = [
    "Attempt",
    "Download",
    "File",
    "Person",
    "Submission",
    "Wanted",
    "open_download",
    "read_program",
    "read_roster",
]


def __getattr__(name: str) -> object:
    """Import on use what only a class needs, since a student's `check` must start fast."""
    if name not in __all__:
        raise AttributeError(name)
    module = "roster" if name == "read_roster" else "download"
    return getattr(import_module(f".{module}", __name__), name)
