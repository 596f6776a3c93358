"""From the files that a student sends to an attempt on disk, and from that to a submission."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from fractions import Fraction

from msgspec.structs import replace

from fairmark.intake import Attempt, File, Submission, Wanted
from fairmark.intake.work import read_attempt, with_earlier
from fairmark.records import Program
from fairmark.student.submit import without_links
from fairmark.term import uploads
from fairmark.term.database import Database
from fairmark.term.settings import Limits
from fairmark.term.standing import Standing
from fairmark.term.uploads import Upload

Score = Callable[[Program], Fraction]


def receive(
    db: Database,
    sender: Standing,
    members: Sequence[str],
    sent: Mapping[str, bytes],
    add_to: Upload | None,
    time: datetime,
    wanted: Wanted,
    limits: Limits,
) -> Upload:
    """Keep `sent` as a new attempt, together with the files of `add_to` that it doesn't replace."""
    files = {name: without_links(content) for name, content in sent.items()}
    uploads.describe(files, limits)
    if add_to:
        files = uploads.contents(db, add_to.files) | files
    kept = uploads.describe(files, limits)
    # A double click, or a second try after a lost reply, must not turn an attempt into a late one.
    if sender.uploads and (last := sender.uploads[-1]).files == kept:
        return last
    uploads.check_rate(db, sender.student, time, limits)
    upload = Upload(sender.homework.name, sender.student, tuple(members), time, kept)
    submission = _read(upload, files, wanted)
    last_sound = [one for one in sender.uploads if not one.fault][-1:]
    for id in (id for one in last_sound for id in (one.id, *one.leans_on)):
        if _is_half(submission):
            whole = with_earlier(submission, _read_kept(db, uploads.upload_by_id(db, id), wanted))
            if whole is not submission:
                submission, upload = whole, replace(upload, leans_on=(*upload.leans_on, id))
    answers = {name: bool(text) for name, text in submission.answers.items()}
    return uploads.keep(
        db, replace(upload, fault=_fault(submission), answers=answers), files, limits
    )


def submission_of(db: Database, upload: Upload, wanted: Wanted, score: Score) -> Submission:
    """What is graded. `score` chooses between versions of the work that differ."""
    submission = _read_kept(db, upload, wanted, score)
    for id in upload.leans_on:
        earlier = _read_kept(db, uploads.upload_by_id(db, id), wanted, score)
        submission = with_earlier(submission, earlier)
    return submission


def _read_kept(
    db: Database, upload: Upload, wanted: Wanted, score: Score | None = None
) -> Submission:
    return _read(upload, uploads.contents(db, upload.files), wanted, score)


def _read(
    upload: Upload, files: Mapping[str, bytes], wanted: Wanted, score: Score | None = None
) -> Submission:
    listed = tuple(File.of(name, files[name]) for name in sorted(files))
    attempt = Attempt(upload.sender, origin=upload.origin, time=upload.time, files=listed)
    return read_attempt(attempt, wanted, score)[0]


def _is_half(submission: Submission) -> bool:
    """Whether it has code but no written answers, or the other way round."""
    return bool(submission.answers) and submission.begun != any(submission.answers.values())


def _fault(submission: Submission) -> str:
    if not submission.program or submission.begun or any(submission.answers.values()):
        return submission.unreadable
    return (
        f"{submission.program.filename} holds no work on this assignment. It may belong to "
        "another one, or be the handout as it came."
    )
