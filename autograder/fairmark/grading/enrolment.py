"""Entering a download into a gradebook that may already hold earlier ones."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from msgspec import structs

from fairmark.errors import FairmarkError, suggestion
from fairmark.gradebook import Gradebook, Handin, Policy
from fairmark.gradebook.policy import choose, zoned
from fairmark.intake import Attempt, Download, Person, Submission
from fairmark.intake.exhibits import exhibits
from fairmark.intake.matching import match
from fairmark.records import Envelope, Fate, InputFile


def identify(name: str, people: Iterable[Envelope | Person]) -> str:
    """The id of the student whom staff call `name`: by that id, another of theirs, or name."""
    known = {person.student: (person.name, *person.aliases) for person in people}
    if name in known:
        return name
    found = [id for id, more in known.items() if name.lower() in map(str.lower, (id, *more))]
    if len(found) == 1 and name:
        return found[0]
    if found and name:
        raise FairmarkError(f"{name!r} could be any of {found}. Give the id.")
    advice = suggestion(name, known)
    raise FairmarkError(f"There is no student {name!r}. {advice if len(advice) < 200 else ''}")


def enrol(book: Gradebook, download: Download, policy: Policy, roster: Sequence[Person]) -> None:
    """Record who handed in what. Students who are not in this download keep what they have."""
    stored = book.handins()
    absent = {student: old for student, old in stored.items() if student not in download.attempts}
    # Until they hand in, a student goes by the roster's id, and from then on by the download's.
    for student, attempts in download.attempts.items():
        for alias in attempts[-1].aliases:
            if alias in absent and not absent[alias].origin:
                policy = _inherit(book, policy, absent.pop(alias).student, [student])

    unmatched = set(download.unmatched)
    new = [
        _handin(book, one, download.attempts[one.student], one.student in unmatched)
        for one in download.submissions(partial(choose, policy))
    ]
    # A roster can give the same work to other ids, as from a group to its members.
    owners = defaultdict(list)
    for handin in new:
        owners[handin.origin, handin.program].append(handin.student)
    kept = []
    for old in absent.values():
        heirs = owners.get((old.origin, old.program))
        if heirs and not old.members:
            policy = _inherit(book, policy, old.student, heirs)
        elif old.origin and not heirs:
            kept.append(old)

    now = {handin.student: handin for handin in kept}
    known = _on_roster(kept, roster)
    now |= {old.student: _joined(old, old.student, person) for person, old in known.items()}
    # One person keeps one row, even if they hand in again by email under another of their ids.
    again = _on_roster(new, roster).items() if known else ()
    ids = {handin.student: known[person].student for person, handin in again if person in known}
    outranked = set()
    for handin in new:
        if handin.student in ids:
            policy = _inherit(book, policy, handin.student, [ids[handin.student]])
            handin = _joined(handin, ids[handin.student], stored[ids[handin.student]])
        if handin.origin in download.named and len(new) <= len(kept):
            handin = structs.replace(handin, apart=True)
        current = stored.get(handin.student)
        if current and (_outranks(current, handin, policy) or _replaced(book, current, handin)):
            outranked.add(handin.student)
            handin = current
        now[handin.student] = handin
    for person in (person for person in download.missing if person not in known):
        student = person.student
        while student in now:  # Somebody else's download has this id by chance.
            student += "+"
        now[student] = _joined(Handin(student), student, person)

    book.record_setting("policy", policy)
    for student in stored.keys() - now.keys():
        book.remove(student)
    for student, handin in sorted(now.items()):
        if handin != stored.get(student):
            book.record_handin(handin)
    book.record_files([*_files(book, download.ledger, ids, outranked)])


def _inherit(book: Gradebook, policy: Policy, old: str, heirs: Sequence[str]) -> Policy:
    """Pass on the marks by hand and the extension of an id that goes out of use."""
    book.inherit(old, heirs)
    extensions = {  # They are in the order granted, so the later of two stands.
        student: until
        for holder, until in policy.extensions.items()
        for student in (heirs if holder == old else [holder])
    }
    return structs.replace(policy, extensions=extensions)


def _on_roster(handins: Sequence[Handin], roster: Sequence[Person]) -> dict[Person, Handin]:
    pairs = zip(match(handins, roster), handins, strict=True)
    return {found.people[0]: one for found, one in pairs if found.people and not found.group}


def _joined(handin: Handin, student: str, other: Person | Handin) -> Handin:
    """`handin` under the id `student`, with all that is known of the same person."""
    ids = dict.fromkeys((other.student, *other.aliases, handin.student, *handin.aliases))
    aliases, name = tuple(id for id in ids if id != student), other.name or handin.name
    return structs.replace(handin, student=student, name=name, aliases=aliases, unmatched=False)


def _files(
    book: Gradebook, ledger: Sequence[InputFile], ids: dict[str, str], outranked: set[str]
) -> Iterator[InputFile]:
    for entry in ledger:
        student = ids.get(entry.student, entry.student)
        if student in outranked and entry.fate is Fate.GRADED:
            yield InputFile(entry.origin, student, Fate.SUPERSEDED, "an earlier download's counts")
        else:
            yield structs.replace(entry, student=student)
    seen = {entry.origin for entry in ledger}
    yield from (
        file for file in book.files() if file.student in outranked and file.origin not in seen
    )


def _handin(
    book: Gradebook, submission: Submission, attempts: Sequence[Attempt], unmatched: bool
) -> Handin:
    attempt, answers = submission.attempt, submission.answers
    return Handin(
        **{field: getattr(attempt, field) for field in Envelope.__struct_fields__},
        unmatched=unmatched,
        attempt=attempt.number,
        attempts=tuple(each.origin for each in attempts),
        program=book.store(submission.program) if submission.program else "",
        written={name: book.store(text) for name, text in answers.items() if text},
        unreadable=submission.unreadable,
        notes=submission.notes,
        exhibits={q: tuple(map(book.store, own)) for q, own in exhibits(submission).items()},
    )


def _replaced(book: Gradebook, old: Handin, new: Handin) -> bool:
    """Whether a class's download only repeats work that staff have since replaced with `old`."""
    if not old.apart or new.apart or (old.time and new.time):
        return False
    history = [(past.program, past.written) for _, past in book.history(old.student) if past.origin]
    work = new.program, new.written
    return work in history and work != (old.program, old.written)


def _outranks(old: Handin, new: Handin, policy: Policy) -> bool:
    """Whether the rule for attempts prefers one from an earlier download to this download's."""
    first, second = zoned(policy, old.time), zoned(policy, new.time)
    if not (first and second) or first == second or old.origin in new.attempts:
        return False
    if (first.tzinfo is None) != (second.tzinfo is None):
        return False
    return choose(policy, [old, new] if first < second else [new, old]) is old
