"""The answer and the advice, by fixed rules, in plain words."""

import shlex
from collections.abc import Iterator

from tare.evidence.reach import can_be_replayed
from tare.evidence.verdict import MARGIN
from tare.evidence.words import in_a_clause
from tare.tokens.findings.spread import RERUN_THRESHOLD_PERCENT, Spread
from tare.tokens.findings.summary import Comparison, LoneArm, Summary
from tare.wording import counted, listed, per_cent

_NUMBERS = ("one", "two", "three", "four", "five", "six")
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
    return f"{here}. {_on_real_work(summary)}."


def _on_real_work(summary: Comparison) -> str:
    verdict, place = summary.stack_verdict, whose_work(summary)
    if verdict.fault:
        return f"What it does to the bill on {place} is unknown"
    if verdict.is_bound:
        return f"It was never replayed on {place}, so what it does to a real bill is unknown"
    return in_a_clause(verdict, f"On {place} it")


def whose_work(summary: Comparison) -> str:
    teams = len(summary.real_work.histories)
    if not summary.real_work.credit:
        return "your own history"
    count = _NUMBERS[teams - 1] if teams <= len(_NUMBERS) else str(teams)
    return "one team's real work" if teams == 1 else f"{count} teams' real work"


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
    for name, version in summary.real_work.replayed_versions.items():
        yield f"The verdict on {name} is that of version {version}, which is not the one run here."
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
    """Says what to keep or skip, by the verdicts on real work and never by the scenarios."""
    judged = {name: x for name, x in summary.verdicts.items() if not x.fault}
    if not judged:
        return []
    kept = [name for name, x in judged.items() if x.verdict == "saves"]
    skipped = [name for name, x in judged.items() if x.verdict in ("costs", "no-gain")]
    if kept:
        line = f"Keep {listed(kept)}."
    elif summary.stack_verdict.verdict == "saves":
        line = "Keep the stack: it saves money, though none of its savers is shown to by itself."
    elif summary.stack_verdict.is_bound:
        line = 'No saving on a real bill is shown. "At most" is an upper limit, not a forecast.'
    else:
        line = f"Nothing here is shown to take more than {MARGIN:g}% off a real bill."
    if skipped:
        line += f" Skip {listed(skipped)}."
    return [line, *_next_step(summary)]


def _next_step(summary: Comparison) -> list[str]:
    working = {name: x for name, x in summary.savers.items() if x.status == "ok"}
    flags = (f"--with {_as_typed(x.path or name)}" for name, x in working.items())
    command = " ".join(["tare audit", *flags])
    if summary.stack_verdict.is_bound and any(can_be_replayed(x.role) for x in working.values()):
        return [f"To replay it on your own transcripts: {command}"]
    if summary.real_work.credit:
        return [f"Your own work may differ. To check: {command}"]
    return []


def _as_typed(path: str) -> str:
    """Quotes a path for the shell, but leaves a leading `~` outside the quotes."""
    return f"~/{shlex.quote(path[2:])}" if path.startswith("~/") else shlex.quote(path)
