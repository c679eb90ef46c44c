"""The report on a trial."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

from tare.reporting import (
    Answer,
    Bars,
    Block,
    Folded,
    Notes,
    Paragraph,
    Table,
    section,
    to_markdown,
)
from tare.terminal import one_line
from tare.trial.judge.result import ArmResult, Change, DryRun, TaskPair, Totals, TrialResult
from tare.trial.judge.rule import FEWEST_TASKS
from tare.wording import counted, dollars, listed

_SCREEN_ARMS = 4
_SCREEN_ROWS = 7
"""Arms and notes together. Each may take two lines, and with the rest they fill a terminal's 24."""
_SCREEN_LEFT_OUT = 4
_SCREEN_NAME = 22
"""The columns that an arm's name may take in the terminal's table."""
_TASKS_IN_CHART = 20
"""With two bars for each, more tasks would make the labels unreadable."""

_METHOD = (
    "The change is the mean over tasks of log(changed / baseline) in dollars, failures included. "
    "The forfeit score, which is tare's own, also charges an arm for each task that only it "
    "failed, so that giving up cannot win. A verdict needs both intervals on one side of zero."
)
_QUALITY = "This judges cost. It cannot show that the work is as good: that takes about 400 pairs."


def render(result: TrialResult) -> str:
    return to_markdown("Trial", layout(result))


def layout(result: TrialResult) -> list[Block]:
    if result.dry_run:
        return _dry_run(result, result.dry_run)
    arms = sorted(result.arms.items(), key=lambda x: (x[1].verdict == "unclear", x[0]))
    notes = list(_notes(result))
    notes_shown = _SCREEN_ROWS - min(len(arms), _SCREEN_ARMS)
    unseen = len(arms) > _SCREEN_ARMS or len(notes) > notes_shown
    header = ["Arm", "Verdict", "Change", "Interval", "Tasks", "Dollars", "Solved"]
    on_screen = [_row(_short(name), arm) for name, arm in arms[:_SCREEN_ARMS]]
    blocks: list[Block] = [
        Answer(_answer(result)),
        Table(header, [_row(*each) for each in arms], text_columns=2),
        Table(header, on_screen, text_columns=2, where="screen"),
        Paragraph(_legend(result), where="both"),
        Notes(notes),
        Notes([_short(note, 180) for note in notes[:notes_shown]], where="screen"),
        Paragraph("The report has the rest." if unseen else "", where="screen"),
        Paragraph(_QUALITY, where="both"),
        *section("Both scores", Paragraph(_METHOD), _scores(arms)),
    ]
    for name, arm in arms:
        blocks += section(f"Each task: {name}", *_tasks(result.baseline, name, arm))
    left_out = Table(["Task", "Cause"], list(result.left_out.items()), text_columns=2)
    return [*blocks, *section("Tasks left out", left_out), *section("Setup", _setup(result))]


def _dry_run(result: TrialResult, dry_run: DryRun) -> list[Block]:
    if dry_run.unseen:
        reach = f"{listed(dry_run.unseen)} changed no request"
    else:
        reach = f"{_short(dry_run.arm, 60)} changes the agent's requests"
    total = counted(dry_run.tasks + len(result.left_out), "task")
    left_out = [f"Left out {name}: {cause}." for name, cause in result.left_out.items()]
    on_screen = [_short(note, 190) for note in left_out[:_SCREEN_LEFT_OUT]]
    if len(left_out) > _SCREEN_LEFT_OUT:
        on_screen.append("The report names the other tasks that were left out.")
    reserve = f"A paid trial leaves {dollars(dry_run.reserve_usd)} or more of --max-cost unspent"
    return [
        Answer(f"The dry run passed: {reach}, and {dry_run.tasks:,} of {total} can be used."),
        Notes(
            [
                "Each of those tasks fails untouched, and passes with its solution.",
                dry_run.detection,
                *(f"Warning: {warning}" for warning in dry_run.warnings),
                f"{reserve}, since one request could cost that much.",
            ],
            where="both",
        ),
        Notes(left_out),
        Notes(on_screen, where="screen"),
        Paragraph(
            f"Nothing was spent: {result.agent} ran with a script in place of {result.model}.",
            where="both",
        ),
    ]


def _short(text: str, limit: int = _SCREEN_NAME) -> str:
    line = one_line(text)
    return line if len(line) <= limit else f"{line[: limit - 9]}…{line[-8:]}"


def _answer(result: TrialResult) -> str:
    if not result.arms:
        return "The trial is unclear: no pair of runs has finished."
    if len(result.arms) == 1:
        ((name, arm),) = result.arms.items()
        return _answer_for_one(_short(name, 60), arm)
    clauses = []
    for verdict in ("cheaper", "dearer", "unclear"):
        if names := [_short(name) for name, arm in result.arms.items() if arm.verdict == verdict]:
            who = listed(names) if len(names) <= 2 else counted(len(names), "arm")
            clauses.append(f"{who} {'is' if len(names) == 1 else 'are'} {verdict}")
    return f"Against {_short(result.baseline)}, {'; '.join(clauses)}."


def _answer_for_one(name: str, arm: ArmResult) -> str:
    tasks = counted(arm.tasks, "task")
    if arm.change_per_cent is None or arm.low is None or arm.high is None:
        return (
            f"{name} is unclear: both arms have a cost on {tasks}, "
            f"and a verdict needs {FEWEST_TASKS}."
        )
    way = "less" if arm.change_per_cent < 0 else "more"
    cost = f"it cost {abs(arm.change_per_cent):,.1f}% {way} on {tasks}"
    if arm.verdict != "unclear":
        return f"{name} is {arm.verdict}: {cost} ({_interval(arm)})."
    if _sign(arm) and _sign(arm) != _sign(arm.forfeit):
        return (
            f"{name} is unclear: {cost}. But by the forfeit score, which gives no credit for a "
            f"failed task, the change could be {_interval(arm.forfeit)}."
        )
    return f"{name} is unclear: on {tasks}, its change in cost could be {_interval(arm)}."


def _sign(change: Change) -> int:
    """Which side of zero the whole interval is on, or 0."""
    if change.low is None or change.high is None:
        return 0
    if round(change.low, 6) > 0:
        return 1
    return -1 if round(change.high, 6) < 0 else 0


def _signed(per_cent: float | None) -> str:
    if per_cent is None:
        return "unknown"
    if per_cent >= 1000:
        return "over +999%"
    return f"{round(per_cent, 1) + 0.0:+.1f}%"


def _interval(change: Change) -> str:
    return "unknown" if change.low is None else f"{_signed(change.low)} to {_signed(change.high)}"


def _row(name: str, arm: ArmResult) -> list[object]:
    changed, baseline = arm.changed, arm.baseline
    return [
        name,
        arm.verdict,
        _signed(arm.change_per_cent),
        _interval(arm),
        f"{arm.tasks:,}",
        f"{_total(changed)} vs {_total(baseline)}",
        f"{changed.solved}/{changed.runs} vs {baseline.solved}/{baseline.runs}",
    ]


def _total(totals: Totals) -> str:
    return dollars(totals.cost_usd or None)


def _legend(result: TrialResult) -> str:
    if not result.arms:
        return ""
    return f"Dollars and solved runs are totals: the arm's, then {_short(result.baseline)}'s."


def _notes(result: TrialResult) -> Iterator[str]:
    """The notes on a trial, most important first, since the terminal has room for few."""
    if result.planned_pairs is not None:
        yield _spending(result)
    for name, arm in result.arms.items():
        if arm.change_acted is not None:
            runs = counted(arm.changed.runs, "run")
            yield f"{name} did something in {arm.change_acted:,} of {runs}."
        if arm.tool_calls is not None:
            yield f"The agent called the tools of {name} {counted(arm.tool_calls, 'time')}."
        fewer = arm.solved * arm.baseline.runs < arm.baseline.solved * arm.changed.runs
        if arm.verdict == "cheaper" and fewer:
            yield f"{name} solved a smaller share of its runs. Read its failures before you use it."
    yield from result.notes
    yield from _gaps(result)


def _spending(result: TrialResult) -> str:
    cap = f" of at most {dollars(result.max_cost_usd)}" if result.max_cost_usd else ""
    plan = f"the {counted(result.planned_pairs or 0, 'planned pair')}"
    ending = {
        "complete": "",
        "settled": f" An early look settled it, before the end of {plan}.",
        "cap": f" The cap stopped it before the end of {plan}.",
        "interrupted": f" It has not finished {plan}.",
    }
    return f"The trial spent {dollars(result.spent_usd)}{cap}.{ending[result.ending]}"


def _gaps(result: TrialResult) -> Iterator[str]:
    """Notes on the runs and tasks that the verdict leaves out."""
    judged = [run for run in result.runs if not run.fault]
    if faults := Counter(run.fault for run in result.runs if run.fault):
        causes = listed(cause for cause, _ in faults.most_common(3))
        yield f"Left out, as no arm's failure: {counted(faults.total(), 'run')} ({causes})."
    if unknown := sum(not run.cost_usd for run in judged):
        yield f"The cost of {counted(unknown, 'run')} is unknown, and is in no total."
    if timeouts := sum(run.timed_out for run in judged):
        yield f"{counted(timeouts, 'run')} timed out, which counts as a failure."
    for name, arm in result.arms.items():
        ran = {run.task for run in judged if run.arm in (name, result.baseline)}
        if alone := len(ran) - len(arm.pairs):
            yield f"Left out for {name}: {counted(alone, 'task')} that only one side ran."
    if result.left_out:
        yield f"{counted(len(result.left_out), 'task')} could not be run; the report says why."


def _scores(arms: Sequence[tuple[str, ArmResult]]) -> Table:
    rows = [
        [
            name,
            _signed(arm.change_per_cent),
            _interval(arm),
            _signed(arm.forfeit.change_per_cent),
            _interval(arm.forfeit),
            f"{arm.confidence_per_cent:.5g}%",
        ]
        for name, arm in arms
    ]
    return Table(["Arm", "Change", "Interval", "Forfeit score", "Interval", "Confidence"], rows)


def _tasks(baseline: str, name: str, arm: ArmResult) -> list[Block]:
    # Sorted by the baseline's cost alone, the first chart would hold the baseline's unlucky runs,
    # and an equal arm would look cheaper.
    pairs = sorted(arm.pairs, key=_cost_of_both, reverse=True)
    charts = [
        _chart(baseline, name, pairs[start : start + _TASKS_IN_CHART])
        for start in range(0, len(pairs), _TASKS_IN_CHART)
    ]
    header = ["Task", baseline, "Solved", name, "Solved", "Change", "Forfeit score"]
    return [
        *charts[:1],
        Folded("The other tasks", charts[1:]),
        Folded("As a table", [Table(header, [_task_row(pair) for pair in pairs])]),
    ]


def _cost_of_both(pair: TaskPair) -> float:
    return (_mean_cost(pair.baseline) or 0) + (_mean_cost(pair.changed) or 0)


def _mean_cost(totals: Totals) -> float | None:
    priced = totals.runs - totals.unknown_costs
    return totals.cost_usd / priced if priced else None


def _chart(baseline: str, name: str, pairs: Sequence[TaskPair]) -> Bars:
    bars: list[tuple[str, float]] = []
    changed = []
    for pair in pairs:
        for side, totals in (("base", pair.baseline), ("changed", pair.changed)):
            if (cost := _mean_cost(totals)) is not None:
                if side == "changed":
                    changed.append(len(bars))
                failed = " ✗" if totals.solved < totals.runs else ""
                bars.append((f"{_short(pair.task, 21)} {side}{failed}", cost))
    title = f"{_short(baseline)} (base) and {_short(name)} (changed). ✗ marks a failure"
    return Bars(title, "dollars a run", bars, orange=changed)


def _task_row(pair: TaskPair) -> list[str]:
    row = [pair.task]
    for totals in (pair.baseline, pair.changed):
        row += [dollars(_mean_cost(totals)), f"{totals.solved}/{totals.runs}"]
    scores = pair.plain, pair.forfeit
    return row + [_signed(None if x is None else 100 * math.expm1(x)) for x in scores]


def _setup(result: TrialResult) -> Notes:
    facts = {
        "Source": result.source,
        "Agent": result.agent,
        "Model": result.model,
        "Prices": listed(sorted({f"{price.model} from {price.source}" for price in result.prices})),
        "Looks": "one" if result.planned_pairs is None else "after each quarter of the pairs",
        "Judged": f"{result.created}, by tare {result.tare_version}",
    }
    return Notes([f"{name}: {value}" for name, value in facts.items() if value])
