"""From what savers did to scenarios to what they would do to each slice of a history.

Amounts are in per cent of that history's bill.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from statistics import fmean

from tare import evidence
from tare.conversation import Kind, Source
from tare.conversation.families import classify
from tare.evidence import Mix, Slice
from tare.tokens.findings.walk import first_try
from tare.tokens.result import ScenarioResult


@dataclass(frozen=True)
class Cut:
    """One scenario, without and with the savers."""

    plain: ScenarioResult
    saved: ScenarioResult
    role: str | None
    """Of the saver that took it."""

    @property
    def before(self) -> int:
        return sum(call.seen_tokens for call in self.plain.calls)

    @property
    def band(self) -> int:
        return evidence.band_of(self.before)

    @property
    def shortened(self) -> bool:
        first = sum(call.seen_tokens for call in first_try(self.saved))
        return first < self.before and not self.saved.fault

    @property
    def family(self) -> str:
        call = self.plain.calls[0]
        if call.tool == "Bash":
            return classify(call.arguments.get("command", self.plain.action))[0]
        return evidence.family_of(Source(Kind.CODE if call.tool == "Read" else Kind.MCP, call.tool))

    def gain(self, part: Slice, mix: Mix) -> float:
        """What is removed is a share of a result. What is added is the same for any result."""
        plain, saved = self.plain.calls, self.saved.calls
        removed = self.before - sum(call.seen_tokens for call in saved)
        gain = part.share * removed / self.before if removed > 0 else part.added_token * removed
        longer_call = saved[0].call_tokens - plain[0].call_tokens
        gain -= longer_call * (part.added_token + part.results * mix.output_token)
        return gain - (len(saved) - len(plain)) * part.retries

    def speaks_for(self, part: Slice, roles: Set[str]) -> bool:
        """Not if shorter output was left alone, or the script kept the call from a tool."""
        withheld = self.role in (None, "proxy") and any(map(evidence.may_be_ignored, roles))
        return not withheld and (self.shortened or self.band == part.band)


@dataclass(frozen=True)
class Weighed:
    part: Slice
    cuts: Sequence[Cut]
    saved: float
    """Midway between the best scenario and the worst, which are `error` away."""
    error: float
    unchecked: float
    unmeasured: float


def weigh(cuts: Sequence[Cut], roles: Set[str], mix: Mix) -> Iterator[Weighed]:
    """Each slice within reach once, however many of the savers reach it."""
    checked = [cut.saved for cut in cuts if cut.shortened and cut.saved.facts]
    miss_rate = evidence.highest_miss_rate(sum(bool(x.miss) for x in checked), len(checked))
    measured: dict[str, dict[int, list[Cut]]] = defaultdict(lambda: defaultdict(list))
    for cut in cuts:
        measured[cut.family][cut.band].append(cut)
    for part in mix.slices:
        # A cut that was measured on longer output says nothing about this.
        bands = [band for band in measured[part.family] if band <= part.band]
        nearest = measured[part.family][max(bands)] if bands else []
        reaching = {role for role in roles if evidence.reaches(role, part.kind, part.family)}
        if not (reaching or any(cut.role for cut in nearest)):
            continue
        gains = [cut.gain(part, mix) for cut in nearest] or [0]
        unchecked = [x.shortened and not (x.saved.facts or x.saved.miss) for x in nearest]
        tried = any(cut.speaks_for(part, reaching) for cut in nearest)
        yield Weighed(
            part,
            nearest,
            saved=(max(gains) + min(gains)) / 2,
            error=(max(gains) - min(gains)) / 2,
            unchecked=fmean(unchecked or [0]) * miss_rate * (part.share + part.retries),
            unmeasured=0 if tried else part.share - max(0, *gains),
        )
