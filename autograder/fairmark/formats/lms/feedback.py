"""Feedback pages in a zip, under the names by which an LMS hands them back."""

import io
import re
import zipfile
from collections.abc import Sequence
from pathlib import Path

from fairmark.disk import write_whole
from fairmark.gradebook import Marks
from fairmark.intake.lms import PATTERNS
from fairmark.report.files import FEEDBACK


def pack(folder: Path, lms: str, everyone: Sequence[Marks], out: Path) -> list[str]:
    """Write the zip. Returns the students whose page the LMS would not know where to put."""
    left_out, packed = [], io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for marks in (m for m in everyone if m.handin.origin and m.total is not None):
            if name := _name(lms, marks):
                archive.write(folder / marks.folder / FEEDBACK, name)
            else:
                left_out.append(marks.student)
    out.parent.mkdir(parents=True, exist_ok=True)
    write_whole(out, packed.getvalue())
    return left_out


def _name(lms: str, marks: Marks) -> str:
    handin = marks.handin
    if not handin.lms or lms not in ("canvas", "moodle", "brightspace"):
        return f"{marks.folder}/{FEEDBACK}"
    match = PATTERNS[lms].fullmatch(re.split(r"[/\\]", handin.origin)[-1])
    if not match or handin.lms != lms:
        return ""
    if lms == "moodle":
        # Moodle goes by the participant's number alone.
        folder = f"Participant_{handin.student}_assignsubmission_file_"
        return f"{folder}/{FEEDBACK}" if handin.student.isdecimal() else ""
    if handin.members:  # These two would show one member's page to the whole group.
        return ""
    if lms == "canvas":
        return match.string[: match.start("file")] + FEEDBACK if match["file"] else ""
    return match.string[: match.end("time")] + (" - " if match["file"] else "/") + FEEDBACK
