"""A verdict in words, the same in every report. A high end is always "at most", and never leads."""

from collections.abc import Mapping

from tare.evidence.combining import has_optional_tools
from tare.evidence.verdict import MARGIN, Doubt, Verdict
from tare.wording import listed

ASSUMPTIONS: dict[Doubt, str] = {
    "unchecked": "whether the cuts were needed",
    "unreplayed": "results that were not replayed",
    "optional": "whether the agent calls it",
    "prose": "how much less the model writes",
    "sampling": "the sample, which is too small",
    "schemas": "whether its tools are deferred",
}
"""Each doubt in words, to follow "depends on"."""
_ROUNDS_TO_ZERO = 0.05
"""A smaller per cent would be shown as 0.0%."""
CONDITION = "if the agent never calls its optional tools"


def in_words(verdict: Verdict) -> str:
    """Puts a verdict in a few words, for the cell after the saver's name."""
    low, likely, high = verdict.low, verdict.likely, verdict.high
    if verdict.fault or high is None:
        return "could not be judged"
    if verdict.overruled_by:
        return "not settled: it raised the bill in a trial"
    if verdict.verdict == "saves" and low is not None:
        return f"saves at least {_size(low)}" if likely is None else f"saves about {_size(likely)}"
    if verdict.optional and high > 0:
        best = f"saves at most {_size(high)} if used well"
        return best if likely is None else f"{_effect(likely)} if unused; {best}"
    if high < 0:
        amount = f"at least {_size(high)}" if likely is None else f"about {_size(likely)}"
        return f"adds {amount} to the bill"
    if verdict.is_bound or low is None:
        return f"not replayed; saves {f'at most {_size(high)}' if high else 'nothing'}"
    if high < MARGIN and low >= -MARGIN:
        return "no difference that matters"
    if high < MARGIN:
        return f"no saving shown; may cost up to {_size(low)} more"
    doubt = verdict.widest
    return f"not settled: depends on {ASSUMPTIONS[doubt]}" if doubt else "not settled"


def in_a_clause(verdict: Verdict, subject: str) -> str:
    """Says what a stack with a range does to the bill. `subject` must be singular."""
    low, likely, high = verdict.low or 0.0, verdict.likely, verdict.high or 0.0
    facts = [] if likely is None else [f"likely {_effect(likely, about='')}"]
    if verdict.verdict == "saves":
        words = f"{in_words(verdict)} of the bill"
    elif verdict.overruled_by:
        words = f"is not settled: it raised the bill in a trial ({verdict.overruled_by.name})"
    elif high < 0:
        words = f"saves nothing: it {in_words(verdict)}"
    elif high < MARGIN and low >= -MARGIN:
        words = ": it ".join(["makes no difference that matters to the bill", *facts])
    elif high < MARGIN:
        facts.append(f"may add up to {_size(low)} to the bill")
        words = f"shows no saving: it {', and '.join(facts)}"
    else:
        facts.append(f"takes at most {_size(high)} off the bill")
        words = f"is not settled: it {', and '.join(facts)}"
    condition = f", {CONDITION}" if has_optional_tools(verdict) else ""
    return f"{subject} {words}{condition}"


def if_used_well(verdicts: Mapping[str, Verdict]) -> str:
    """A sentence on the most that the optional tools among them could save; empty without any."""
    best = [
        (name, _size(x.high))
        for name, x in sorted(verdicts.items())
        if x.optional and x.high and x.high > 0
    ]
    words = [
        f"{name} {size}" if n else f"{name} saves at most {size}"
        for n, (name, size) in enumerate(best)
    ]
    return f"Used well, {listed(words)}." if words else ""


def range_in_words(verdict: Verdict) -> str:
    low, high = verdict.low, verdict.high
    if high is None:
        return "unknown"
    if verdict.is_bound or low is None:
        return f"at most {figure(high)}"
    return (
        figure(low) if figure(low) == figure(high) else f"{figure(low)} to at most {figure(high)}"
    )


def figure(per_cent: float | None) -> str:
    return "unknown" if per_cent is None else f"{round(per_cent, 1) + 0.0:g}%"


def _effect(saving: float, about: str = "about ") -> str:
    if abs(saving) < _ROUNDS_TO_ZERO:
        return "changes nothing"
    return f"{'saves' if saving > 0 else 'adds'} {about}{_size(saving)}"


def _size(per_cent: float) -> str:
    """Rounds to whole points, since no range is narrower, or to a tenth below one point."""
    size = abs(per_cent)
    return f"{size:.0f}%" if size >= 1 else f"{max(0.1, round(size, 1)):g}%"
