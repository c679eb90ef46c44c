"""Runs from a finished Harbor job, priced from their tokens. Harbor's dollars are never used."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from tare.conversation import cost
from tare.errors import InputError
from tare.prices import Prices
from tare.trial.judge.harbor_arms import identity, name_arms
from tare.trial.judge.harbor_usage import RunUsage, Tokens, usage_by_request, usage_by_totals
from tare.trial.judge.result import Run
from tare.wording import counted, listed

_TIMEOUT = "AgentTimeoutError"
_ARMS_OWN_ERRORS = {
    _TIMEOUT,
    "NonZeroAgentExitCodeError",
    "ContextWindowExceededError",
    "ContextLengthExceededError",
    "OutputTokenExceededError",
    "OutputLengthExceededError",
    "AgentSafetyRefusalError",
    "ContentPolicyViolationError",
    # An agent can leave code that hangs or breaks the tests. A broken task fails both arms alike.
    "VerifierTimeoutError",
    "RewardFileNotFoundError",
    "RewardFileEmptyError",
    "VerifierOutputParseError",
}
"""The errors that count as an arm's failure. Any other is the provider's or the machine's."""


class Outcome(NamedTuple):
    solved: bool
    timed_out: bool = False
    fault: str = ""


def outcome(exception_type: str | None, rewards: Mapping[str, float] | None) -> Outcome:
    """What Harbor's exception and rewards mean for the arm. Only a full reward solves a task."""
    if exception_type and exception_type not in _ARMS_OWN_ERRORS:
        return Outcome(False, fault=exception_type)
    if exception_type == _TIMEOUT:
        return Outcome(False, timed_out=True)
    if not rewards:
        return Outcome(False, fault="" if exception_type else "not graded")
    return Outcome(main_reward(rewards) >= 1)


def main_reward(rewards: Mapping[str, float]) -> float:
    """The reward that decides a task: the one named `reward`, or else the lowest."""
    return rewards.get("reward", min(rewards.values()))


class _Exception(msgspec.Struct):
    exception_type: str


class _Verifier(msgspec.Struct):
    rewards: dict[str, float] | None = None


class _Step(msgspec.Struct, kw_only=True):
    agent_result: Tokens | None = None
    verifier_result: _Verifier | None = None
    exception_info: _Exception | None = None


class _HarborResult(_Step, kw_only=True):
    task_name: str
    config: dict[str, Any]
    source: str | None = None
    started_at: datetime | None = None
    step_results: list[_Step] | None = None

    def __post_init__(self) -> None:
        """Prices are looked up by this time, which must be one that can be converted to UTC."""
        if self.started_at and not 1970 < self.started_at.year < 9999:
            raise ValueError("started_at is no real time")

    @property
    def steps(self) -> list[_Step]:
        return [self, *(self.step_results or ())]

    @property
    def model(self) -> str:
        agent = self.config.get("agent")
        return str(agent.get("model_name") or "") if isinstance(agent, dict) else ""

    def outcome(self) -> Outcome:
        error = next((x.exception_info for x in self.steps if x.exception_info), None)
        rewards = self.verifier_result.rewards if self.verifier_result else None
        return outcome(error.exception_type if error else None, rewards)


_DECODER = msgspec.json.Decoder(_HarborResult)


def read_job(job: Path, prices: Prices) -> tuple[list[Run], list[str]]:
    """The runs, and notes on what could not be read or priced."""
    notes: list[str] = []
    results = dict(_results(job, notes))
    if not results:
        cause = notes[0] if notes else "no folder in it holds a result.json"
        raise InputError(f"{job}: not a finished Harbor job: {cause}")
    identities = {folder: identity(result.config) for folder, result in results.items()}
    arms = name_arms(list(set(identities.values())))
    has_many_datasets = len({result.source for result in results.values()}) > 1
    # One day's prices for every run, so that a change of price favours no arm.
    starts = [x.started_at.astimezone(UTC) for x in results.values() if x.started_at]
    pricer = _Pricer(prices, min(starts, default=None))
    runs = []
    for folder, result in results.items():
        task = f"{result.source}/{result.task_name}" if has_many_datasets else result.task_name
        bill, ended = _bill(folder, result), result.outcome()
        runs.append(
            Run(
                arms[identities[folder]],
                task,
                pricer.dollars(bill),
                *ended,
                usage=bill.usage,
                requests=len(bill.lines) if bill.is_by_request else 0,
            )
        )
    if pricer.unpriced and not any(run.cost_usd for run in runs):
        raise InputError(f"{job}: {pricer.notes()[0]}")
    return runs, [*pricer.notes(), *notes]


def _results(job: Path, notes: list[str]) -> Iterator[tuple[Path, _HarborResult]]:
    unread = []
    for folder in sorted(job.iterdir(), key=str):
        try:
            yield folder, _DECODER.decode((folder / "result.json").read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            if (folder / "config.json").exists():
                unread.append(f"{folder.name} has not finished")
        except (OSError, msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            unread.append(f"{folder.name}/result.json: {error}")
    if unread:
        notes.append(f"{counted(len(unread), 'run')} could not be read. The first: {unread[0]}.")


def _bill(folder: Path, result: _HarborResult) -> RunUsage:
    """A run's tokens: by request if the trajectory holds them all, and otherwise as totals."""
    counts = [x.agent_result for x in result.steps if x.agent_result]
    totals = usage_by_totals(counts[:1] if result.agent_result else counts, result.model)
    requests = usage_by_request(folder / "agent/trajectory.json", result.model)
    return requests if requests.lines and requests.usage.total >= totals.usage.total else totals


class _Pricer:
    """Prices bills, and remembers what it could not price exactly."""

    def __init__(self, prices: Prices, at: datetime | None) -> None:
        self._prices, self._at = prices, at
        self._names: dict[str, str] = {}
        self._from_totals = 0
        self.unpriced: set[str] = set()

    def dollars(self, bill: RunUsage) -> float | None:
        total = 0.0
        for model, usage, tier in bill.lines:
            context = usage.context if bill.is_by_request else 0
            rates = self._prices.of(self._listed_name(model), context, self._at, tier)
            if rates is None:
                self.unpriced.add(model or "a model with no name")
                return None
            total += cost(usage, rates)
        if total and not bill.is_by_request:
            self._from_totals += 1
        return total or None

    def _listed_name(self, model: str) -> str:
        """The model's name in the prices, with or without the provider that Harbor puts
        before it.
        """
        if model not in self._names:
            is_listed = self._prices.of(model, at=self._at) is not None
            self._names[model] = model if is_listed else model.split("/", 1)[-1]
        return self._names[model]

    def notes(self) -> Sequence[str]:
        notes = []
        if self.unpriced:
            notes.append(f"No price is known for {listed(sorted(self.unpriced))}; use --prices.")
        if self._from_totals:
            notes.append(
                f"For {counted(self._from_totals, 'run')} Harbor kept only total tokens, "
                "so cache writes are priced as plain input."
            )
        return notes
