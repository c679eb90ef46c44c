"""The answer and the advice, by fixed rules, in plain words."""

from tare.tokens.findings.summary import Comparison, LoneArm, Summary
from tare.wording import counted, dollars, listed, per_cent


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
    return f"This {stack} {change} ({per_cent(abs(total.saved_percent))}, {source}) over {scope}."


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
    if summary.derived:
        lines.append(
            "These scenarios were derived from the repository, and hold no test run, build or "
            "log, where savers gain most. Add yours: tare init scenarios"
        )
    return lines


def advice(summary: Comparison) -> list[str]:
    if not summary.contribution:
        return ["For keep or skip on each saver, run again with --ablate."]
    lines = []
    for x in summary.contribution.verdicts:
        company = f"Added to {listed(x.added_to)}" if x.added_to else "Alone"
        rests = f" That rests on one scenario: {listed(x.rests_on, 'or')}." if x.rests_on else ""
        lines.append(
            f"{x.verdict.capitalize()} {x.saver}. {company}, it saves "
            f"{counted(x.gain.saved, 'token')} and {dollars(x.saved_usd)}.{rests}"
        )
    return lines
