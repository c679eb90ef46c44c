"""A trial from its plan to its result: the free checks, and then the paid pairs."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from tare import processes
from tare.errors import InputError
from tare.gateway.relay import Budget, CappedRelay, capped_relay
from tare.provider import find_provider
from tare.results import ResultWriter
from tare.terminal import Lasting, Progress, advance
from tare.trial.judge import DryRun, Ending, TrialResult, judge
from tare.trial.runner.arms import Arm
from tare.trial.runner.attempts import ArmRunner
from tare.trial.runner.forecast import Expectation, forecast
from tare.trial.runner.harbor import open_harbor
from tare.trial.runner.journal import Journal, open_journal
from tare.trial.runner.kit import build_kit
from tare.trial.runner.pairs import PairRunner, schedule
from tare.trial.runner.plan import TrialPlan
from tare.trial.runner.probe import ProbeResult, probe
from tare.trial.runner.task_checks import digest, flaw_in_files, flaw_in_runs, sound_tasks
from tare.wording import counted, dollars, listed

ExpectationSource = Callable[[TrialPlan, Progress], Expectation | None]
"""Says what the audit expects of the change. The audit is another job, so the caller brings it."""


@dataclass(frozen=True)
class _CheckedTrial:
    """A trial whose tasks and arms have passed the free checks."""

    plan: TrialPlan
    arm_runner: ArmRunner
    baseline: Arm
    changed: Arm
    journal: Journal
    tasks: list[Path]
    probed: ProbeResult
    dry_run: DryRun

    def result(self, ending: Ending) -> TrialResult:
        state, plan = self.journal.state, self.plan
        flaws = {name: flaw for name, flaw in state.flaws.items() if flaw}
        return judge(
            state.runs,
            arms=[self.changed.name],
            planned_pairs=len(self.tasks) * plan.repeats,
            ending=ending,
            spent_usd=self.journal.spending.counted_usd,
            max_cost_usd=plan.max_cost_usd,
            agent=f"{plan.agent.name} {self.baseline.version}",
            model=plan.model,
            source=plan.source,
            prices=plan.prices.used(),
            left_out=flaws | state.dropped,
            notes=list(self._notes(ending)),
        )

    def _notes(self, ending: Ending) -> Iterator[str]:
        if ending == "cap":
            reserve = dollars(self.dry_run.reserve_usd)
            yield f"A request is sent only while its worst case, {reserve} or more, fits the cap."
        if uncounted := self.journal.spending.uncounted_usd:
            yield f"Replies that were cut short may have cost up to {dollars(uncounted)} more."
        if self.journal.state.cap_was_raised:
            yield "The cap was raised after a verdict. That extra look adds false alarms."
        if self.probed.unseen:
            yield f"The dry run did not see {listed(self.probed.unseen)} change any request."
        for saver in self.plan.change.savers:
            if saver.manifest.caveat:
                yield saver.manifest.caveat
        yield f"Each run's logs and transcript are in {self.journal.folder / 'runs'}."


def run_dry(plan: TrialPlan, expect: ExpectationSource, progress: Progress) -> TrialResult:
    """Make the free checks, and forecast what a paid trial could show."""
    with _checked(plan, expect, progress) as ready:
        result = ready.result("interrupted")
    return msgspec.structs.replace(
        result, arms={}, runs=(), spent_usd=0.0, notes=(), dry_run=ready.dry_run
    )


def run_paid(
    plan: TrialPlan, writer: ResultWriter | None, expect: ExpectationSource, progress: Progress
) -> TrialResult:
    """Make the free checks, and then run the paid pairs. `writer` gets the result after
    each run.
    """
    if plan.max_cost_usd is None:
        raise InputError("a trial spends money, so it needs --max-cost USD; --dry-run is free")
    provider = find_provider(vendor=plan.agent.vendor)
    with _checked(plan, expect, progress) as ready:
        journal, state = ready.journal, ready.journal.state
        progress(Lasting(ready.dry_run.detection))
        for warning in ready.dry_run.warnings:
            progress(Lasting(f"warning: {warning}"))
        if saved := len(state.runs) + len(state.waiting):
            going_on = f"going on from {counted(saved, 'run')} in {journal.folder}"
            progress(Lasting(f"{going_on}; for a new trial, change --seed"))
        if state.capped_at_usd is not None:
            if plan.max_cost_usd <= state.capped_at_usd:
                return ready.result("cap")
            state.cap_was_raised |= any(not run.fault for run in state.runs)
            state.capped_at_usd = None
        budget = journal.budget(plan.model, plan.max_cost_usd, plan.prices)
        try:
            with capped_relay(provider, budget) as relay:
                ending = _run_pairs(ready, relay, budget, writer, progress)
        except KeyboardInterrupt:
            progress(Lasting("the finished runs are saved, and the same command goes on from them"))
            raise
        if ending == "cap":
            state.capped_at_usd = plan.max_cost_usd
            journal.save()
        return ready.result(ending)


def _run_pairs(
    ready: _CheckedTrial,
    relay: CappedRelay,
    budget: Budget,
    writer: ResultWriter | None,
    progress: Progress,
) -> Ending:
    plan, journal = ready.plan, ready.journal
    pairs = schedule(ready.tasks, plan.repeats, plan.seed)

    def on_run() -> None:
        if writer:
            writer(ready.result("interrupted"))
        done = sum(not run.fault for run in journal.state.runs) + len(journal.state.waiting)
        spent = f"{dollars(journal.spending.counted_usd)} of {dollars(plan.max_cost_usd)}"
        progress(f"{done} of {counted(2 * len(pairs), 'run')} done, {spent} spent")

    on_run()
    arms, requests = (ready.baseline, ready.changed), ready.probed.first_requests
    return PairRunner(ready.arm_runner, *arms, relay, budget, journal, requests, on_run).run(pairs)


@contextmanager
def _checked(
    plan: TrialPlan, expect: ExpectationSource, progress: Progress
) -> Iterator[_CheckedTrial]:
    with open_harbor(progress) as harbor, processes.scratch_folder() as scratch:
        arm_runner = ArmRunner(harbor, plan.agent.install(progress))
        baseline = Arm(plan.agent, plan.agent.locked_version(), plan.model)
        changed = replace(baseline, change=plan.change)
        savers = plan.change.savers
        kit = build_kit(savers, plan.agent, scratch / "kit.tar", progress) if savers else None
        identity = {
            "arms": [baseline.entry(), changed.entry()],
            "savers": [hashlib.sha256(x.file.read_bytes()).hexdigest() for x in savers],
            "versions": [x.version for x in kit.savers] if kit else [],
            "tasks": [digest(task) for task in plan.tasks],
            "order": [plan.repeats, plan.seed],
            "out": str(plan.out.resolve()) if plan.out else None,
        }
        changed = replace(changed, kit=kit)
        with open_journal(identity) as journal:
            probed = probe(
                arm_runner, baseline, changed, plan.prices, journal.folder / "checks", progress
            )
            if probed.unseen and not plan.allow_unseen:
                raise InputError(
                    f"{listed(probed.unseen)} changed nothing that {plan.agent.title} sends to "
                    f"{changed.model}, so the arms would be equal; if it acts only in a situation "
                    "that the dry run lacks, pass --allow-unseen"
                )
            tasks = _check_tasks(plan, arm_runner, journal, progress)
            budget = Budget(plan.model, float("inf"), plan.prices)
            reserve = max(map(budget.ceiling, probed.first_requests.values()))
            dry_run = forecast(plan, len(tasks), probed.unseen, reserve, expect(plan, progress))
            yield _CheckedTrial(
                plan, arm_runner, baseline, changed, journal, tasks, probed, dry_run
            )


def _check_tasks(
    plan: TrialPlan, arm_runner: ArmRunner, journal: Journal, progress: Progress
) -> list[Path]:
    """Check each task once. A broken one is checked again, until a paid run fixes the plan."""
    state = journal.state
    is_fixed = bool(state.runs or state.waiting)
    for number, task in enumerate(plan.tasks):
        if task.name not in state.flaws or (state.flaws[task.name] and not is_fixed):
            progress(advance("checking the tasks", number, len(plan.tasks)))
            state.flaws[task.name] = flaw_in_files(task) or flaw_in_runs(
                task, arm_runner.harbor, arm_runner.access, journal.folder / "checks"
            )
            journal.save()
    return sound_tasks(plan.tasks, state.flaws)
