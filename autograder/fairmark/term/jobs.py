"""Who is graded next. Feedback comes before marks, and students take turns."""

import threading
from collections.abc import Callable, Hashable

Job = Callable[[], None]


class Lane:
    """Waiting jobs, by owner. An owner has one job running at most, and then goes to the back."""

    def __init__(self) -> None:
        self.waiting: dict[str, dict[Hashable, Job]] = {}
        self.running: set[str] = set()

    def ready(self) -> str | None:
        return next((owner for owner in self.waiting if owner not in self.running), None)

    def take(self, owner: str) -> Job:
        """Their newest job, since that is the one that they are waiting for."""
        jobs = self.waiting.pop(owner)
        _, job = jobs.popitem()
        if jobs:
            self.waiting[owner] = jobs
        self.running.add(owner)
        return job

    def __len__(self) -> int:
        return len(self.waiting.keys() | self.running)


class Jobs:
    """Each lane has threads of its own, so that feedback never waits for a hidden test to end."""

    def __init__(self, workers: int, failed: Callable[[Exception], None]) -> None:
        self.feedback, self.marks = Lane(), Lane()
        self.slots = max(2, workers) + workers  # One student's endless loop leaves a slot free.
        self._changed, self._stopped, self._failed = threading.Condition(), False, failed
        for lane in [self.marks] * workers + [self.feedback] * (self.slots - workers):
            threading.Thread(target=self._work, args=[lane], daemon=True).start()

    def add(self, lane: Lane, owner: str, key: Hashable, job: Job) -> None:
        """A job replaces one with the same owner and key that is still waiting."""
        with self._changed:
            lane.waiting.setdefault(owner, {})[key] = job
            self._changed.notify_all()

    def length(self, lane: Lane) -> int:
        """How many owners have a job waiting or running."""
        with self._changed:
            return len(lane)

    def wait(self, seconds: float) -> bool:
        """Whether every job was done within that time."""
        with self._changed:
            return self._changed.wait_for(lambda: not (self.feedback or self.marks), seconds)

    def stop(self) -> None:
        with self._changed:
            self._stopped = True
            self._changed.notify_all()

    def _next(self, lane: Lane) -> str | None:
        return None if lane is self.marks and self.feedback.ready() else lane.ready()

    def _work(self, lane: Lane) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._stopped or self._next(lane))
                if self._stopped or not (owner := self._next(lane)):
                    return
                job = lane.take(owner)
                self._changed.notify_all()
            try:
                job()
            except Exception as error:  # The work is on disk, and is tried again.
                self._failed(error)
            with self._changed:
                lane.running.remove(owner)
                self._changed.notify_all()
