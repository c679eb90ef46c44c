"""Whether a commit's tests fail before its fix and pass after it, twice."""

from collections.abc import Callable
from typing import NamedTuple

from tare.trial.tasks.checkout import TEST_SECONDS, TestRun

_HASH_SEEDS = (1, 2)
"""One for each round, to expose a test that depends on the order of a set."""


class UnfitCommit(Exception):
    """Why a commit is no task: a cause that many commits can share, then its details."""

    def __init__(self, cause: str, detail: str = "") -> None:
        self.cause, self.detail = cause, detail


class Grading(NamedTuple):
    """The tests that a solution must pass. With none, the command's status decides."""

    fail_to_pass: list[str]
    pass_to_pass: list[str]


def check(run_tests: Callable[[bool, int], TestRun]) -> Grading:
    """Find the tests that grade a commit, or raise `UnfitCommit`.

    `run_tests` takes whether the fix is in place, and a hash seed.
    """
    before: list[TestRun] = []
    after: list[TestRun] = []
    for seed in _HASH_SEEDS:
        varies = "the tests' outcome varies between runs" if before else ""
        before.append(_in_time(run_tests(False, seed)))
        if before[-1].finished.ok and all(before[-1].passed.values()):
            raise UnfitCommit(varies or "the tests pass without the fix")
        after.append(_in_time(run_tests(True, seed)))
        grading = _grading(before, after)
        is_named = any(run.passed for run in after)
        if not (grading.fail_to_pass if is_named else after[-1].finished.ok):
            cause = varies or "the fix makes no failing test pass"
            raise UnfitCommit(cause, after[-1].finished.complaint(lines=2))
    return grading


def _in_time(run: TestRun) -> TestRun:
    if run.finished.exit_code is None:
        raise UnfitCommit(f"the tests take over {TEST_SECONDS // 60} minutes")
    return run


def _grading(before: list[TestRun], after: list[TestRun]) -> Grading:
    """Sort the tests by their outcomes. One that fails anyway, or only sometimes, is left out."""
    passing = [name for name in after[0].passed if all(run.passed.get(name) for run in after)]
    return Grading(
        [name for name in passing if not any(run.passed.get(name) for run in before)],
        [name for name in passing if all(run.passed.get(name) for run in before)],
    )
