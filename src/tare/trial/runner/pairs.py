"""The paid part of a trial: pair after pair, until the plan, a look or the cap ends it."""

import random
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec.structs import replace

from tare.conversation import Usage
from tare.errors import TareError
from tare.gateway import ModelRequest
from tare.gateway.relay import Budget, CappedRelay
from tare.trial.judge import Ending, Run, is_settled
from tare.trial.runner.arms import Arm
from tare.trial.runner.attempts import ArmRunner, Attempt
from tare.trial.runner.journal import Journal
from tare.trial.runner.observing import change_acted, tool_calls
from tare.trial.runner.warming import Warmer

CAP = "the cap"
_TRIES = 3
"""How often one pair is tried. The agent has already retried each request, for minutes."""


class ProviderDown(TareError):
    """The provider kept failing, so the trial stopped. The same command goes on with it."""


class Pair(NamedTuple):
    task: Path
    baseline_first: bool


class Fault(NamedTuple):
    """What spoiled a pair of runs, through no arm's doing."""

    kind: Literal["cap", "provider", "task"]
    cause: str


def schedule(tasks: Sequence[Path], repeats: int, seed: int) -> list[Pair]:
    """Shuffle the pairs. Every task comes before any repeat, and the arms go first
    equally often.
    """
    chance = random.Random(seed)
    order = [task for _ in range(repeats) for task in chance.sample(tasks, len(tasks))]
    firsts = [first for _ in order[::2] for first in chance.sample([True, False], 2)]
    return list(map(Pair, order, firsts))


def fault_in(attempt: Attempt) -> Fault | None:
    """What spoiled a run, by what the relay saw. Harbor only guesses from the agent's own words."""
    outcome, traffic = attempt.outcome, attempt.traffic
    if traffic.capped:
        return Fault("cap", CAP)
    if outcome.agent_execution is None:
        return Fault("task", f"the agent could not be started ({outcome.exception_info})")
    # An agent that tried again, solved the task and was billed in full came to no harm.
    if traffic.provider_faults and (traffic.uncounted_usd or not outcome.solved):
        return Fault("provider", traffic.provider_faults[-1])
    if not traffic.paid:
        cause = next(iter(traffic.refusals), outcome.exception_info)
        return Fault("provider", f"no request was answered ({cause})")
    return None


def run_of(arm: Arm, task: Path, attempt: Attempt) -> Run:
    outcome, traffic = attempt.outcome, attempt.traffic
    is_known = outcome.timed_out or not traffic.uncounted_usd  # a timeout costs what was metered
    is_changed = bool(arm.change.parts())
    return Run(
        arm.name,
        task.name,
        traffic.spent_usd if is_known and traffic.spent_usd else None,
        outcome.solved,
        outcome.timed_out,
        usage=Usage.sum(x.usage for x in traffic.paid) if traffic.paid else None,
        requests=len(traffic.paid),
        change_acted=change_acted(arm, traffic.exchanges, attempt.folder) if is_changed else None,
        tool_calls=tool_calls(arm.savers, traffic.exchanges),
    )


@dataclass
class PairRunner:
    arm_runner: ArmRunner
    baseline: Arm
    changed: Arm
    relay: CappedRelay
    budget: Budget
    journal: Journal
    first_requests: Mapping[str, ModelRequest]
    on_run: Callable[[], object]
    """Called after each run, once it is saved."""

    def __post_init__(self) -> None:
        self._warmer = Warmer(self.relay, self.first_requests)

    def run(self, pairs: Sequence[Pair]) -> Ending:
        """Run the pairs that the journal lacks, and say why it ended. Raises `ProviderDown`."""
        state = self.journal.state
        done = Counter(x.task for x in state.runs if x.arm == self.baseline.name and not x.fault)
        for pair in pairs:
            done[pair.task.name] -= 1
            if done[pair.task.name] >= 0 or pair.task.name in state.dropped:
                continue
            if is_settled(state.runs, len(pairs)):
                return "settled"
            if not self._run_until_fair(pair):
                return "cap"
        return "complete"

    def _run_until_fair(self, pair: Pair) -> bool:
        """Run a pair again for as long as the provider spoils it. Return False at the cap."""
        for _ in range(_TRIES):
            fault = self._run_pair(pair)
            if fault is None or fault.kind != "provider":
                return fault is None or fault.kind != "cap"
        assert fault
        raise ProviderDown(
            f"one pair failed {_TRIES} times, for a reason outside the agent: {fault.cause}. "
            "The finished runs are saved, and the same command goes on from them"
        )

    def _run_pair(self, pair: Pair) -> Fault | None:
        state = self.journal.state
        arms = [self.baseline, self.changed]
        if not pair.baseline_first:
            arms.reverse()
        for arm in arms[len(state.waiting) :]:
            if not self._has_room(arm):
                return Fault("cap", CAP)
            self._warmer.before(arm)
            number = len(state.runs) + len(state.waiting) + 1
            side = "baseline" if arm is self.baseline else "changed"
            folder = self.journal.folder / "runs" / f"{number:03}-{pair.task.name[:80]}-{side}"
            attempt = self.arm_runner.attempt(arm, pair.task, self.relay, folder)
            state.waiting.append(run_of(arm, pair.task, attempt))
            fault = fault_in(attempt)
            if fault or len(state.waiting) == len(arms):
                state.runs += [
                    replace(x, fault=fault.cause if fault else "") for x in state.waiting
                ]
                state.waiting = []
            if fault and fault.kind == "task":
                state.dropped[pair.task.name] = fault.cause
            self.journal.save()
            self.on_run()
            if fault:
                return fault
        return None

    def _has_room(self, arm: Arm) -> bool:
        """Whether the cap lets even its first request through."""
        budget = self.budget
        needed = budget.ceiling(self.first_requests[arm.name])
        return budget.counted_usd + budget.uncounted_usd + needed <= budget.limit_usd
