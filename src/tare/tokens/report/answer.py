"""The answer and the advice, by fixed rules, in plain words."""

from tare.evidence.worth import MARGIN
from tare.tokens.findings.spread import RERUN_THRESHOLD_PERCENT, Spread
from tare.tokens.findings.summary import Comparison, LoneArm, Summary
from tare.wording import counted, listed, per_cent

_VERDICTS = {"saves": "a saving", "costs": "a loss", "no-gain": "no gain", "unclear": "unclear"}


def headline(summary: Summary) -> str:
    working = [name for name, saver in summary.savers.items() if saver.status == "ok"]
    stack = f"stack ({', '.join(working) or 'no savers'})"
    count, source = len(summary.scenarios), summary.token_source
    scope = "this one scenario" if count == 1 else f"these {count:,} scenarios"
    if isinstance(summary, LoneArm):
        tokens = counted(summary.totals.total, "token")
        subject = stack if summary.mode == "stack" else "baseline"
        return f"The {subject} takes {tokens} ({source}) over {scope}."
    if not count:
        return "No saving could be measured, because no scenario succeeded."
    total = summary.total
    change = f"saves {counted(total.saved, 'token')}"
    if total.saved < 0:
        change = f"saves no tokens: it costs {-total.saved:,} more"
    here = f"This {stack} {change} ({per_cent(abs(total.saved_percent))}, {source}) over {scope}"
    return f"{here}; {_on_real_work(summary)}."


def _on_real_work(summary: Comparison) -> str:
    worth, work = summary.stack_verdict, summary.real_work
    place = "on one team's real work" if work.credit else "on your own history"
    if worth.fault:
        return f"what that is worth {place} is unknown"
    low, high = (_change(end or 0) for end in (worth.low, worth.high))
    span = f"{_VERDICTS[worth.verdict]}: from {low} to {high}"
    if not worth.replayed:
        return (
            f"{place}, which holds no such results, its effect on the bill is only bounded ({span})"
        )
    span = _VERDICTS[worth.verdict] if low == high else span
    return f"{place}, that makes the bill {_change(work.saved)} ({span})"


def _change(saved: float) -> str:
    return f"{per_cent(abs(saved))} {'higher' if round(saved, 1) < 0 else 'lower'}"


def qualifications(summary: Summary) -> list[str]:
    """What the answer leaves out."""
    lines = []
    for name, saver in summary.savers.items():
        if saver.status != "ok":
            state = "is unavailable" if saver.status == "unavailable" else "failed to start"
            lines.append(f"{name} {state}: {(saver.reason or '').removeprefix(f'{name} is ')}")
    lines += [f"{name} failed, and is in no total: {why}" for name, why in summary.failed.items()]
    if isinstance(summary, LoneArm):
        return lines
    if (unchecked := summary.beside.unchecked).scenarios:
        lines.append(
            f"No facts were checked in {counted(unchecked.scenarios, 'scenario')}, "
            f"{per_cent(unchecked.percent)} of the baseline's tokens."
        )
    if summary.spread:
        lines.append(_reruns(summary.spread))
    if summary.derived:
        lines.append(
            "These scenarios were derived from the repository, and hold no test run, build or "
            "log, where savers gain most. Add yours: tare init scenarios"
        )
    return lines


def _reruns(spread: Spread) -> str:
    savings = [run.saved_percent for run in spread.runs]
    line = (
        f"Over {len(savings)} runs the saving was {per_cent(min(savings))} to "
        f"{per_cent(max(savings))}. They differ by at most {spread.percent:.2f}% of the baseline: "
        f"{'within' if spread.within_threshold else 'beyond'} the threshold of "
        f"{RERUN_THRESHOLD_PERCENT:g}%."
    )
    if widest := sorted(spread.varying.items(), key=lambda item: (-item[1], item[0]))[:3]:
        line += f" Varied most: {listed(f'{name} (by {size:,})' for name, size in widest)}."
    if spread.failed_in_some:
        line += f" Failed in some runs, and left out of all: {listed(spread.failed_in_some)}."
    return line


def advice(summary: Comparison) -> list[str]:
    """It follows the verdicts on real work, never the scenarios' totals."""
    worth, work = summary.stack_verdict, summary.real_work
    if worth.fault:
        return []
    kept = [name for name, x in summary.verdicts.items() if x.verdict == "saves"]
    if kept:
        line = f"Keep {listed(kept)}."
        for x in summary.contribution.verdicts if summary.contribution else ():
            if x.verdict == "keep" and x.rests_on:
                line += f" For {x.saver}, that rests on one scenario: {listed(x.rests_on, 'or')}."
    elif worth.verdict == "saves":
        line = "Keep the stack: it saves money, though none of its savers is shown to by itself."
    else:
        line = f"No saver here is shown to take more than {MARGIN:g}% off a real bill."
    if worth.widest == "unreplayed" and worth.verdict == "unclear" and work.families:
        largest = max(work.families, key=lambda x: x.unmeasured)
        line += (
            " The best case supposes that every result of a kind that was not tried vanishes "
            f"(the largest: {largest.family})."
        )
    return [line, "To judge one on the text of your own transcripts: tare audit --with SAVER"]
