"""One verdict from several: the parts of a stack, or the same saver on several histories."""

from collections.abc import Callable, Iterable, Sequence
from statistics import median

from msgspec.structs import replace

from tare.evidence.reach import can_be_replayed
from tare.evidence.trials import BilledTrial
from tare.evidence.verdict import Doubt, Verdict, fault_verdict, with_decision

_Combine = Callable[[Sequence[float]], float]


def as_installed(verdict: Verdict) -> Verdict:
    """Narrows a verdict to the case in which the agent never calls the saver's optional tools."""
    if not verdict.optional or verdict.high_as_installed is None:
        return verdict
    doubts = {name: width for name, width in verdict.doubts.items() if name != "optional"}
    return with_decision(
        replace(verdict, high=verdict.high_as_installed, doubts=doubts, optional=False)
    )


def combine_stack(parts: Sequence[tuple[str, Verdict]]) -> Verdict:
    """Gives a stack's verdict as installed, from each part's role and verdict.

    Costs add up. Savings may be of the same tokens, so they add up only at the high end.
    """
    verdicts = [as_installed(verdict) for _, verdict in parts]
    if len(verdicts) == 1:
        return verdicts[0]
    savers = sorted({name for x in verdicts for name in x.savers})
    trials = [trial for x in verdicts for trial in x.trials]
    for verdict in verdicts:
        if verdict.fault:
            return fault_verdict(savers, f"{', '.join(verdict.savers)}: {verdict.fault}", trials)
    if not verdicts:
        return fault_verdict((), "no saver could be started")
    replayable = [x for role, x in parts if can_be_replayed(role)]
    # A saver that no replay can show is credited with nothing, like any unreplayed result.
    likely = [
        x.low if x.likely is None and not can_be_replayed(role) else x.likely for role, x in parts
    ]
    high = _combine_known((x.high for x in verdicts), sum)
    return with_decision(
        Verdict(
            low=_combine_known((x.low for x in verdicts), _overlapping),
            likely=_combine_known(likely, _overlapping),
            high=high,
            verdict="unclear",
            savers=tuple(savers),
            misses=sum(x.misses for x in verdicts),
            replayed=bool(replayable) and all(x.replayed for x in replayable),
            doubts=_doubts(verdicts, sum),
            high_as_installed=high if any(map(has_optional_tools, verdicts)) else None,
            trials=tuple(trials),
        )
    )


def combine_histories(verdicts: Sequence[Verdict], trials: Sequence[BilledTrial]) -> Verdict:
    """Gives one verdict for several histories: the widest range, and the median of `likely`."""
    first = verdicts[0]
    if fault := next((x.fault for x in verdicts if x.fault), None):
        return fault_verdict(first.savers, fault, trials)
    return with_decision(
        replace(
            first,
            low=_combine_known((x.low for x in verdicts), min),
            likely=_combine_known((x.likely for x in verdicts), median),
            high=_combine_known((x.high for x in verdicts), max),
            high_as_installed=_combine_known((x.high_as_installed for x in verdicts), max),
            misses=sum(x.misses for x in verdicts),
            replayed=all(x.replayed for x in verdicts),
            doubts=_doubts(verdicts, max),
            trials=tuple(trials),
        )
    )


def has_optional_tools(verdict: Verdict) -> bool:
    return verdict.optional or verdict.high_as_installed is not None


def _combine_known(figures: Iterable[float | None], combine: _Combine) -> float | None:
    """Combines the figures, or gives None if one of them is unknown."""
    every = list(figures)
    known = [x for x in every if x is not None]
    return combine(known) if len(known) == len(every) else None


def _overlapping(savings: Sequence[float]) -> float:
    """Adds up all the costs, but counts only the largest saving."""
    return sum(x for x in savings if x < 0) + max(0, *savings)


def _doubts(verdicts: Sequence[Verdict], combine: _Combine) -> dict[Doubt, float]:
    names = sorted({name for x in verdicts for name in x.doubts})
    return {name: combine([x.doubts.get(name, 0.0) for x in verdicts]) for name in names}
