"""The answer and the advice, by fixed rules, in plain words."""

from collections.abc import Iterator

from tare.evidence.worth import MARGIN
from tare.tokens.findings.spread import RERUN_THRESHOLD_PERCENT, Spread
from tare.tokens.findings.summary import Comparison, LoneArm, Summary
from tare.wording import counted, listed, per_cent

_VERDICTS = {"saves": "a saving", "costs": "a loss", "no-gain": "no gain", "unclear": "unclear"}
_VARIATIONS = {
    "settled": "so both sides were measured after the first.",
    "always": "so no saving is counted. Make it do the same work each time: make clean && make",
}


def headline(summary: Summary) -> str:
    working = [name for name, saver in summary.savers.items() if saver.status == "ok"]
    stack = f"stack ({', '.join(working) or 'no savers'})"
    count, source = len(summary.scenarios), summary.token_source
    noun = "command" if summary.commands else "scenario"
    scope = f"this one {noun}" if count == 1 else f"these {count:,} {noun}s"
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
        return f"{place}, its effect on the bill can only be bounded ({span})"
    span = _VERDICTS[worth.verdict] if low == high else span
    return f"{place}, that makes the bill {_change(work.saved)} ({span})"


def _change(saved: float) -> str:
    return f"{per_cent(abs(saved))} {'higher' if round(saved, 1) < 0 else 'lower'}"


def qualifications(summary: Summary) -> Iterator[str]:
    """What the answer leaves out, the gravest first."""
    if summary.commands:
        yield "No facts were checked, so what was cut may have been needed. A scenario checks them."
    for name, why in summary.failed.items():
        yield f"{name} failed, and is in no total: {why}"
    if isinstance(summary, Comparison):
        for name in summary.savers:
            if broken := [x for x in summary.scenarios if x.fault and x.saver == name]:
                more = f" and {len(broken) - 1} more" if len(broken) > 1 else ""
                yield f"{name} had a fault on {broken[0].id}{more}: {broken[0].reason}"
    for how, outcome in _VARIATIONS.items():
        if names := [name for name, varies in summary.varying.items() if varies == how]:
            yield f"The plain output of {listed(names)} changed between runs, {outcome}"
    for name, saver in summary.savers.items():
        if saver.status != "ok":
            state = "is unavailable" if saver.status == "unavailable" else "had a fault"
            yield f"{name} {state}: {(saver.reason or '').removeprefix(f'{name} is ')}"
        else:
            yield from (f"{name}: {note}" for note in (saver.reason, saver.caveat) if note)
    if isinstance(summary, LoneArm):
        return
    if (unchecked := summary.beside.unchecked).scenarios and not summary.commands:
        yield (
            f"No facts were checked in {counted(unchecked.scenarios, 'scenario')}, "
            f"{per_cent(unchecked.percent)} of the tokens."
        )
    if summary.derived:
        yield (
            "These scenarios were derived from the repository, and hold no test run, build or "
            "log, where savers gain most. Add yours: tare init scenarios"
        )
    if summary.spread:
        yield _reruns(summary.spread)


def _reruns(spread: Spread) -> str:
    savings = [run.saved_percent for run in spread.runs]
    line = (
        f"Over {len(savings)} runs the saving was {per_cent(min(savings))} to "
        f"{per_cent(max(savings))}. They differ by at most {spread.percent:.2f}% of the baseline: "
        f"{'within' if spread.within_threshold else 'beyond'} the threshold of "
        f"{RERUN_THRESHOLD_PERCENT:g}%."
    )
    ranges = [*spread.varying.items(), ("the savers' own words", spread.standing)]
    varying = [(name, size) for name, size in ranges if size]
    if widest := sorted(varying, key=lambda item: (-item[1], item[0]))[:3]:
        line += f" Varied most: {listed(f'{name} (by {size:,})' for name, size in widest)}."
    if spread.failed_in_some:
        line += f" Failed in some runs, and left out of all: {listed(spread.failed_in_some)}."
    return line


def advice(summary: Comparison) -> list[str]:
    """It follows the verdicts on real work, never the scenarios' totals."""
    worth, work = summary.stack_verdict, summary.real_work
    if all(x.fault for x in summary.verdicts.values()):
        return []
    kept = [name for name, x in summary.verdicts.items() if x.verdict == "saves"]
    skipped = [name for name, x in summary.verdicts.items() if x.verdict in ("costs", "no-gain")]
    if kept:
        line = f"Keep {listed(kept)}."
        for x in summary.contribution.verdicts if summary.contribution else ():
            if x.verdict == "keep" and x.rests_on:
                line += f" For {x.saver}, that rests on one scenario: {listed(x.rests_on, 'or')}."
    elif worth.verdict == "saves":
        line = "Keep the stack: it saves money, though none of its savers is shown to by itself."
    else:
        line = f"Nothing here is shown to take more than {MARGIN:g}% off a real bill."
    if skipped:
        line += f" Skip {listed(skipped)}."
    if worth.widest == "unreplayed" and worth.verdict == "unclear" and work.families:
        largest = max(work.families, key=lambda x: x.unmeasured)
        line += (
            " The best case supposes that every result of a kind that was not tried vanishes "
            f"(the largest: {largest.family})."
        )
    return [line, "To judge one on the text of your own transcripts: tare audit --with SAVER"]
