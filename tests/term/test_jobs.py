import threading
from functools import partial

import pytest

from fairmark.term.jobs import Jobs


@pytest.fixture
def jobs():
    failures = []
    jobs = Jobs(1, failures.append)
    jobs.failures = failures
    yield jobs
    jobs.stop()


def test_one_students_flood_of_endless_loops_holds_up_nobody(jobs):
    release, served = threading.Event(), threading.Semaphore(0)
    for number in range(50):
        jobs.add(jobs.feedback, "flooder", number, release.wait)
    jobs.add(jobs.feedback, "ada", 0, served.release)
    jobs.add(jobs.marks, "ada", 0, served.release)
    assert served.acquire(timeout=30) and served.acquire(timeout=30)
    release.set()
    assert jobs.wait(30)


def test_students_take_turns_and_each_ones_newest_comes_first(jobs):
    release, begun, order = threading.Event(), threading.Event(), []
    jobs.add(jobs.marks, "first", 0, lambda: (begun.set(), release.wait()))
    begun.wait()
    for student, number in [("ada", 1), ("ada", 2), ("ada", 3), ("ada", 3), ("bo", 1), ("cy", 1)]:
        jobs.add(jobs.marks, student, number, partial(order.append, f"{student}{number}"))
    release.set()
    assert jobs.wait(30)
    assert order == ["ada3", "bo1", "cy1", "ada2", "ada1"]


def test_a_job_that_fails_is_reported_and_the_next_runs(jobs):
    done = []
    jobs.add(jobs.marks, "ada", 0, lambda: 1 / 0)
    jobs.add(jobs.marks, "bo", 0, partial(done.append, "bo"))
    assert jobs.wait(30)
    assert done == ["bo"] and [type(error) for error in jobs.failures] == [ZeroDivisionError]
