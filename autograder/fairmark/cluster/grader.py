"""A grader that hands each program to a Dask worker that has proved itself."""

import logging
import pickle
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager, suppress
from importlib import metadata
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from distributed import Client

from fairmark.cluster import worker
from fairmark.cluster.parcel import Parcel, pack
from fairmark.errors import FairmarkError
from fairmark.formats.source import Source
from fairmark.records import Confinement, Program, Result

PATIENCE_SECONDS = 3600  # Without any worker. A batch queue can be slow.
TRIES = 3  # A program might be what kills its workers.
_SURVEY_SECONDS = 0.5
_TOOLS = ("fairmark", "pytest")
_log = logging.getLogger(__name__)


class _Job(NamedTuple):
    key: str
    program: Program
    lost: int = 0


class _Post(NamedTuple):
    """One worker. It keeps the assignment for as long as we hold `parcel`."""

    name: str
    room: int
    parcel: Any
    started: Future[Confinement | str]
    running: dict[Future[Any], _Job]


@contextmanager
def on_cluster(
    source: Source, address: str, *, protect: Sequence[Path], sandbox: bool, workers: int | None
) -> Iterator["Cluster"]:
    """Like `source.start`. It waits for the first worker that is fit to grade."""
    if not address.strip():
        raise FairmarkError("--scheduler is empty. Give an address, such as tls://HOST:8786.")
    # In two steps, since a client that fails to start hangs Python's exit unless it is closed.
    client: Any = Client.__new__(Client)
    try:
        client.__init__(address, set_as_default=False)
    except Exception as error:
        with suppress(AttributeError):
            client.close()
        raise FairmarkError(
            f"{address}: no Dask scheduler can be reached there ({error.__cause__ or error}). "
            "Check the address, and for tls:// the certificates in Dask's configuration."
        ) from None
    try:
        if not client.scheduler.address.startswith(("tls:", "wss:", "inproc:")):
            _require_loopback(client.scheduler.address)
        # Only staff's code runs here, so this machine need not be one that can confine.
        with source.start(protect=protect, sandbox=False, workers=1) as local:
            parcel = pack(source, protect, local)
        cluster = Cluster(client, address, parcel, sandbox, workers)
        cluster.inputs, cluster.notices = local.inputs, local.notices
        yield cluster
    finally:
        client.close()


def _require_loopback(address: str) -> None:
    risk = f"{address} has no TLS: whoever can reach it can read the hidden tests."
    if urlsplit(address).hostname not in ("127.0.0.1", "::1", "localhost"):
        raise FairmarkError(f"{risk} Start the cluster with TLS, and give its tls:// address.")
    _log.warning(risk)


class Cluster:
    confinement: Confinement  # The first worker's. None with more gaps is let in.
    inputs: tuple[Path, ...]  # These two are as this machine found them.
    notices: tuple[str, ...]

    def __init__(
        self, client: Any, address: str, parcel: Parcel, sandbox: bool, workers: int | None
    ) -> None:
        self._client, self._address, self._parcel = client, address, pickle.dumps(parcel)
        self._sandbox, self._workers = sandbox, workers
        self.tests, self.environment = parcel.tests, parcel.environment
        self._tools = {name: metadata.version(name) for name in _TOOLS}
        self._starting: dict[str, _Post] = {}  # These three are by the worker's address.
        self._ready: dict[str, _Post] = {}
        self._refused: dict[str, str] = {}
        self._lost: deque[_Job] = deque()
        self._begun = False  # A worker has been let in.
        self._surveyed = 0.0
        self._await_worker()

    def grade(
        self, jobs: Iterable[tuple[str, Program]], questions: Sequence[str] | None = None
    ) -> Iterator[tuple[str, Result]]:
        waiting = (_Job(*job) for job in jobs)
        ahead = next(waiting, None)
        while ahead or self._lost or any(post.running for post in self._ready.values()):
            self._await_worker()
            while (ahead or self._lost) and (address := self._freest()):
                if self._lost:
                    job = self._lost.popleft()
                elif ahead:
                    job, ahead = ahead, next(waiting, None)
                if job.lost == TRIES:
                    yield job.key, Result(error=f"{TRIES} workers were lost while they held it")
                    continue
                post = self._ready[address]
                task = self._submit(address, worker.grade, post.parcel.key, job.program, questions)
                post.running[task] = job
            running = chain.from_iterable(post.running for post in self._ready.values())
            wait(list(running), _SURVEY_SECONDS, FIRST_COMPLETED)
            yield from self._finished()

    def _freest(self) -> str | None:
        load = {at: len(post.running) / post.room for at, post in self._ready.items()}
        return min((at for at in load if load[at] < 1), key=load.__getitem__, default=None)

    def _submit(self, address: str, *call: Any) -> Future[Any]:
        executor = self._client.get_executor(workers=[address], pure=False)
        return executor.submit(*call)  # type: ignore[no-any-return]

    def _finished(self) -> Iterator[tuple[str, Result]]:
        for address, post in list(self._ready.items()):
            for task in [task for task in post.running if task.done()]:
                reply = None if task.cancelled() or task.exception() else task.result()
                if isinstance(reply, FairmarkError):
                    raise reply
                if reply is None:
                    self._drop(address)
                    break
                yield post.running.pop(task).key, reply

    def _drop(self, address: str) -> None:
        """If the worker is still there, the next survey starts it afresh."""
        post = self._ready.pop(address, None) or self._starting.pop(address)
        _log.warning("Worker %s was lost. Its submissions will be graded again.", post.name)
        for task in (post.started, *post.running):
            task.cancel()
        self._lost += (job._replace(lost=job.lost + 1) for job in post.running.values())
        post.parcel.release()

    def _await_worker(self) -> None:
        began, told = time.monotonic(), False
        self._survey()
        while not self._ready:
            refused = self._refused and not self._starting and not self._begun
            if refused or time.monotonic() - began > PATIENCE_SECONDS:
                cause = f"{self._address}: there is no worker that can grade. Start one, and rerun."
                raise FairmarkError("\n".join([cause, *self._refused.values()]))
            if not (told or self._starting):
                _log.warning("Waiting for a worker to join %s.", self._address)
                told = True
            time.sleep(_SURVEY_SECONDS / 5)
            self._survey()

    def _survey(self) -> None:
        """Let in the workers that have come, and take the work of those that have gone."""
        if time.monotonic() - self._surveyed > _SURVEY_SECONDS:
            present = self._client.scheduler_info(n_workers=-1).get("workers", {})
            if self._client.status != "running":
                raise FairmarkError(
                    f"{self._address}: the scheduler was lost. The marks so far are saved, so "
                    "run the same command again when it is back."
                )
            for address in {*self._starting, *self._ready} - present.keys():
                self._drop(address)
            self._refused = {at: why for at, why in self._refused.items() if at in present}
            for address in present.keys() - {*self._starting, *self._ready, *self._refused}:
                self._invite(address, present[address]["name"], present[address]["nthreads"])
            self._surveyed = time.monotonic()
        for address in [at for at, post in self._starting.items() if post.started.done()]:
            self._judge(address)

    def _invite(self, address: str, name: object, threads: int) -> None:
        name = address if name == address else f"{name} ({address})"
        try:
            # This needs nothing of ours there, and a worker that can't import a task dies of it.
            theirs = {}
            for tool in _TOOLS:
                reply = self._client.run(
                    metadata.version, tool, workers=[address], on_error="return"
                )
                if isinstance(reply[address], OSError):
                    return
                theirs[tool] = reply[address] if isinstance(reply[address], str) else "missing"
            if different := worker.differences(theirs, self._tools):
                return self._refuse(address, name, different)
            parcel = self._client.scatter(self._parcel, workers=[address], hash=False, timeout=1)
        except (OSError, KeyError):  # It is leaving or paused, and the next survey will tell which.
            return
        # Without a number, a grader keeps within its machine's CPU and memory quotas.
        most = 1 if threads == 1 else self._workers
        started = self._submit(address, worker.start, parcel.key, self._sandbox, most)
        room = 2 * min(threads, most or threads)
        self._starting[address] = _Post(name, room, parcel, started, {})

    def _judge(self, address: str) -> None:
        if self._starting[address].started.cancelled():
            return self._drop(address)
        post = self._starting.pop(address)
        found = repr(error) if (error := post.started.exception()) else post.started.result()
        if isinstance(found, Confinement):
            if not self._begun:
                self.confinement, self._begun = found, True
                for refusal in self._refused.values():
                    _log.warning("%s", refusal)
            if len(found.gaps) <= len(self.confinement.gaps):
                self._ready[address] = post
                return
            gaps = " ".join(gap for gap in found.gaps if gap not in self.confinement.gaps)
            found = f"It falls short of the first worker. {gaps}"
        post.parcel.release()
        self._refuse(address, post.name, found)

    def _refuse(self, address: str, name: str, why: str) -> None:
        self._refused[address] = f"Worker {name} is refused. {why}"
        if self._begun:  # Until then it may become part of an error.
            _log.warning("%s", self._refused[address])
