"""What an exported notebook's test cell calls. Students' machines need no nbgrader for it."""

import math
import os
import sys

from fairmark.student.cell import Checked, check


def public_tests(question: str) -> Checked | float | None:
    execution = os.environ.get("NBGRADER_EXECUTION")
    if execution == "autograde":
        # Our settings are not in force, or this cell would not run. An error here would score 0,
        # but a result above the cell's points makes nbgrader refuse to give any mark.
        return math.inf
    shown = check(question)
    if execution != "validate":
        return shown
    print(shown, file=sys.stdout if shown else sys.stderr)  # stderr fails the cell.
    return None
