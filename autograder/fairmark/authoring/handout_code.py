"""The code that students are given, which is no evidence that two of them copied."""

from contextlib import suppress

from fairmark.assignment import Assignment
from fairmark.assignment.model import is_public
from fairmark.authoring.experiment import EXPERIMENT_FILE
from fairmark.authoring.stub import make_stub
from fairmark.errors import FairmarkError
from fairmark.text import read_text


def handout_code(assignment: Assignment) -> str:
    paths = [assignment.folder / name for name in (EXPERIMENT_FILE, "conftest.py")]
    paths += [*filter(is_public, assignment.test_files), *assignment.given.values()]
    parts = [read_text(path) for path in paths if path.suffix == ".py" and path.is_file()]
    with suppress(FairmarkError):  # An assignment that can't be built can still be graded.
        parts += make_stub(assignment).files.values()
    return "\n".join(parts)
