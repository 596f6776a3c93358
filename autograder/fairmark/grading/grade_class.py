"""Grading a class: from intake, through the engine, into the gradebook, and out as reports."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from functools import cache, partial
from pathlib import Path

from msgspec import Struct, structs

from fairmark.errors import FairmarkError, how_to_install
from fairmark.formats.source import Grader, Source, load_source
from fairmark.gradebook import (
    FILE,
    Gradebook,
    Marks,
    Move,
    Policy,
    Scheme,
    digest,
    lock,
    open_gradebook,
)
from fairmark.gradebook.policy import check
from fairmark.grading.enrolment import enrol, identify
from fairmark.intake import Download, Person, open_download, read_roster
from fairmark.records import Envelope
from fairmark.report.files import GRADES, INDEX, write_reports
from fairmark.report.summary import summary_text, with_progress

AnyPath = str | os.PathLike[str]


class Graded(Struct, frozen=True):
    """What `grade` came to."""

    marks: dict[str, Marks]  # By student.
    ran: int  # How many programs had to run.
    moves: tuple[Move, ...]  # Whose marks moved since the last `grade`, and why.
    summary: str  # What the command prints.

    @property
    def ok(self) -> bool:
        """Whether every submission has its result, however low."""
        return not any(marks.stale for marks in self.marks.values())


def grade(
    source: AnyPath | Source,
    submissions: AnyPath | Iterable[AnyPath],
    out: AnyPath,
    *,
    sandbox: bool = True,
    workers: int | None = None,
    scheduler: str | None = None,
    roster: AnyPath | None = None,
    attempts: str | None = None,
    due: str | None = None,
    timezone: str | None = None,
    grace: str | None = None,
    penalty: str | None = None,
    cap: str | None = None,
    extensions: Mapping[str, str] | None = None,
    remove: Iterable[str] = (),
    progress: bool = False,
) -> Graded:
    """Grade `submissions` against the assignment in `source`, and write the results to `out`.

    The options are those of `fairmark grade`, and take the same text. The gradebook remembers
    those from `roster` to `extensions`, so one that is left as None keeps its earlier value.
    Only what changed since the last call is run. Input that is refused raises FairmarkError.
    """
    folder = Path(out)
    listed = [submissions] if isinstance(submissions, str | os.PathLike) else submissions
    paths = [Path(path) for path in listed]
    inputs = [*paths, *([Path(roster)] if roster else [])]
    if workers is not None and workers < 1:
        raise FairmarkError(f"--workers must be 1 or more, not {workers}.")
    if not isinstance(source, Source):
        source = load_source(Path(source), apart=[folder, *inputs])
    start = source.start if scheduler is None else _on_cluster(source, scheduler)
    people = read_roster(Path(roster)) if roster else None
    _prepare(folder, paths)

    with lock(folder, "grade"), open_gradebook(folder, create=True) as book:
        _check_assignment(book, source.scheme)
        if people is None:
            people = book.setting("roster", tuple[Person, ...]) or ()
        given = {"attempts": attempts, "due": due, "timezone": timezone}
        given |= {"grace": grace, "penalty": penalty, "cap": cap}
        protect = [path.resolve() for path in (source.path, folder, *inputs)]
        stamp = digest((source.stamp, sandbox))
        with ExitStack() as stack:
            download = stack.enter_context(open_download(paths, source.wanted, people))
            policy = _policy(book, download, given, extensions or {})
            if len(download.attempts) == 1 and not scheduler:
                workers = 1

            @cache  # Starting runs the reference, which is most of an unchanged class's time.
            def grader() -> Grader:
                engine = start(protect=protect, sandbox=sandbox, workers=workers)
                return stack.enter_context(engine)

            # Starting may wait for a cluster, so it never happens while a transaction is open.
            changed = stamp != book.setting("stamp", str)
            scheme = _completed(source.scheme, grader()) if changed else book.scheme
            # One transaction, so that a refusal at any step leaves the gradebook as it was.
            with book.transaction(write=True):
                book.record_scheme(scheme)
                book.record_setting("stamp", stamp)
                book.record_setting("roster", people)
                enrol(book, download, policy, people)
                for name in remove:
                    book.remove(identify(name, book.handins().values()))
                pending = _pending(book)
            if pending and not changed:  # This grader may confine otherwise than the last.
                book.record_scheme(_completed(source.scheme, grader()))
                pending = _pending(book)
            steps = _run(book, grader(), pending) if pending else ()
            ran = sum(with_progress(steps, len(pending)) if progress else steps)

        view = write_reports(book)
        moves = tuple(book.settle(view.marks))
    marks = {each.student: each for each in view.marks}
    return Graded(marks, ran, moves, summary_text(view, folder, ran, moves))


def _on_cluster(source: Source, address: str) -> Callable[..., AbstractContextManager[Grader]]:
    try:
        from fairmark.cluster.grader import on_cluster
    except ModuleNotFoundError:
        raise FairmarkError(f"--scheduler needs Dask. {how_to_install('cluster')}") from None
    return partial(on_cluster, source, address)


def _prepare(folder: Path, paths: Sequence[Path]) -> None:
    for path in paths:
        if not path.exists():
            raise FairmarkError(f"{path}: there is no such file or folder of submissions.")
        if folder.resolve().is_relative_to(path.resolve()):
            raise FairmarkError(
                f"{folder}: the results would lie among the submissions in {path}. "
                "Give --out a folder outside it."
            )
    for name in (GRADES, INDEX):
        if (folder / name).exists() and not (folder / FILE).exists():
            raise FairmarkError(
                f"{folder / name}: grading would overwrite this file, and there is no {FILE} "
                "beside it. Move it, or give --out another folder."
            )
    # It will hold the hidden tests' inputs and everyone's marks.
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)


def _check_assignment(book: Gradebook, new: Scheme) -> None:
    """Allow an assignment to be renamed, retitled or given new questions, but one at a time."""
    if not book.version:
        return
    old = book.scheme
    shared = {q.name for q in old.questions} & {q.name for q in new.questions}
    likeness = (old.name == new.name) + (old.title == new.title) + bool(shared)
    if old.module != new.module or likeness < 2:
        raise FairmarkError(
            f'{book.folder}: it holds the results of another assignment, "{old.title}" '
            f'({old.name}/{old.module}). Give --out a new folder for "{new.title}".'
        )


def _policy(
    book: Gradebook,
    download: Download,
    given: Mapping[str, str | None],
    extensions: Mapping[str, str],
) -> Policy:
    policy = book.policy
    if given["due"] == "none":
        policy = Policy(timezone=policy.timezone, attempts=policy.attempts)
        given = {**given, "due": None}
    granted = dict(policy.extensions)
    if extensions:
        handed_in = (attempts[-1] for attempts in download.attempts.values())
        people: list[Envelope | Person] = [*book.handins().values(), *download.missing, *handed_in]
        fresh = {identify(name, people): until for name, until in extensions.items()}
        granted = {id: until for id, until in granted.items() if id not in fresh} | fresh
    policy = structs.replace(
        policy,
        extensions={student: until for student, until in granted.items() if until != "none"},
        **{name: str(value) for name, value in given.items() if value is not None},
    )
    check(policy)
    return policy


def _completed(scheme: Scheme, grader: Grader) -> Scheme:
    # A mark from a run without a sandbox may be forged, so a run with one doesn't trust it.
    environment = sorted(grader.environment.items()), bool(grader.confinement.mechanisms)
    return structs.replace(
        scheme,
        tests=grader.tests,
        confinement=grader.confinement,
        environment=grader.environment,
        basis=scheme.basis | {"the environment": digest(environment)},
    )


def _pending(book: Gradebook) -> dict[str, tuple[str, ...]]:
    """The questions that each program awaits. It also refuses a time whose zone is unknown."""
    return {marks.handin.program: marks.pending for marks in book.marks() if marks.pending}


def _run(book: Gradebook, grader: Grader, pending: dict[str, tuple[str, ...]]) -> Iterator[int]:
    """Run each program on the questions that it awaits, and yield 1 as each result is stored."""
    batches = defaultdict(list)
    for program, questions in pending.items():
        batches[questions].append(program)
    for questions, programs in batches.items():
        jobs = ((key, book.program(key)) for key in programs)
        for key, result in grader.grade(jobs, questions=questions):
            answers = {name: result.answers[name] for name in questions if name in result.answers}
            book.record_run(key, structs.replace(result, answers=answers))
            yield 1
