"""Requests for another look at a question, and the replies."""

from datetime import datetime
from fractions import Fraction

from msgspec import Struct, structs

from fairmark.errors import FairmarkError
from fairmark.gradebook import Gradebook
from fairmark.gradebook.records import decode, encode
from fairmark.term.database import Database, writing

LONGEST = 2000  # Characters of a request or a reply.
MOST = 3  # Requests by one student about one question.


class Reply(Struct, frozen=True):
    text: str
    who: str
    time: datetime
    points: Fraction | None  # The question's mark once it was settled.


class Appeal(Struct, frozen=True):
    assignment: str
    student: str
    question: str
    text: str
    time: datetime
    points: Fraction | None  # The question's mark when they asked.
    reply: Reply | None = None
    id: int = 0


def appeals(db: Database, assignment: str, student: str | None = None) -> list[Appeal]:
    """Oldest first."""
    rows = db.execute(
        "SELECT id, appeal FROM appeals WHERE assignment = ? AND student = coalesce(?, student) "
        "ORDER BY id",
        (assignment, student),
    )
    return [structs.replace(decode(text, Appeal), id=id) for id, text in rows]


def checked(text: str, what: str) -> str:
    text = text.replace("\r\n", "\n").strip()
    if not 0 < len(text) <= LONGEST:
        raise FairmarkError(f"Write {what} in up to {LONGEST:,} characters. It has {len(text):,}.")
    return text


def ask(db: Database, appeal: Appeal) -> None:
    with writing(db):
        own = appeals(db, appeal.assignment, appeal.student)
        earlier = [one for one in own if one.question == appeal.question]
        if any(one.reply is None for one in earlier):
            raise FairmarkError(f"Your request about {appeal.question} is still with the staff.")
        if len(earlier) >= MOST:
            raise FairmarkError(f"You have asked about {appeal.question} {MOST} times, the most.")
        values = appeal.assignment, appeal.student, encode(appeal)
        db.execute("INSERT INTO appeals VALUES (NULL, ?, ?, ?)", values)


def settle(db: Database, book: Gradebook, appeal: Appeal, reply: Reply) -> None:
    """Reply. If the reply has points, they become the mark of all who share the work."""
    # The gradebook's lock comes first: waiting for it must never hold up a hand-in.
    with book.transaction(write=True):
        now = next(one for one in appeals(db, appeal.assignment) if one.id == appeal.id)
        if now.reply:
            raise FairmarkError(f"Not sent. {now.reply.who} has replied to this meanwhile.")
        marks = book.marks_of(appeal.student)
        if reply.points is None:
            mark = marks.questions.get(appeal.question)
            reply = structs.replace(reply, points=mark and mark.points)
        else:
            why = f"On a request for another look: {reply.text}"
            for member in book.marks({appeal.student, *marks.handin.members}):
                if member.handin.origin == marks.handin.origin:
                    book.override(
                        member.student, appeal.question, reply.points, who=reply.who, why=why
                    )
        with writing(db):
            settled = encode(structs.replace(appeal, reply=reply))
            db.execute("UPDATE appeals SET appeal = ? WHERE id = ?", (settled, appeal.id))
