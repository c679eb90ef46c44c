"""What the scenarios' cuts are worth on real work: each weighed by its family's share of a bill."""

from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from statistics import fmean

import msgspec
from msgspec.structs import replace

from tare import evidence
from tare.conversation import Kind, Source
from tare.conversation.families import classify
from tare.evidence import Mix, Slice, Trial, Worth
from tare.tokens.findings.arms import Arms, working_savers
from tare.tokens.findings.walk import first_try
from tare.tokens.result import ScenarioResult


class FamilyWorth(msgspec.Struct, frozen=True):
    """Amounts are in per cent of the bill."""

    family: str
    share: float
    unmeasured: float
    """The part of `share` that a saver might remove, and that no scenario tried it on."""
    saved: float
    scenarios: tuple[str, ...]


class RealWork(msgspec.Struct, frozen=True, kw_only=True):
    """The stack on a history, if the agent always calls its tools. In per cent of the bill."""

    credit: str
    """Whose history it is. Empty for the user's own."""
    conversations: int
    requests: int
    saved: float
    """The measured cuts, with misses and `standing` paid."""
    standing: float
    families: tuple[FamilyWorth, ...]
    """Those within the stack's reach, the largest first."""


@dataclass(frozen=True)
class _Cut:
    """One scenario, without and with the savers."""

    plain: ScenarioResult
    saved: ScenarioResult

    @property
    def before(self) -> int:
        return sum(call.seen_tokens for call in self.plain.calls)

    @property
    def band(self) -> int:
        return evidence.band_of(self.before)

    @property
    def shortened(self) -> bool:
        return sum(call.seen_tokens for call in first_try(self.saved)) < self.before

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


@dataclass(frozen=True)
class _Weighed:
    part: Slice
    cuts: Sequence[_Cut]
    saved: float
    error: float
    unchecked: float
    unmeasured: float


@dataclass(frozen=True)
class Scale:
    """Weighs any of the stack's savers, by what the arms of one run measured."""

    arms: Arms
    mix: Mix
    trials: Sequence[Trial]

    def worth(self, savers: Set[str], *, leaving_out: str | None = None) -> Worth:
        """The range holds whichever of the tools that it may ignore the agent calls."""
        if fault := self._fault(savers):
            return evidence.faulty(sorted(savers), fault, trials=self._trials(savers))
        optional = {name for name in savers if evidence.may_be_ignored(self._role(name))}
        ways = [savers, savers - optional, *((savers - optional) | {x} for x in sorted(optional))]
        always, *_ = cases = [self._case(savers, called, leaving_out) for called in ways]
        low, high = min(x.low or 0 for x in cases), max(x.high or 0 for x in cases)
        trials = self._trials(savers)
        whole = evidence.worth((), standing=0, saved=low, unreplayed=high - low, trials=trials)
        ignored = round(high - low - (always.high or 0) + (always.low or 0), 2)
        doubts = always.doubts | {"optional": ignored} if ignored else always.doubts
        whole = replace(whole, misses=always.misses, replayed=always.replayed)
        return replace(whole, doubts=doubts, optional=optional == savers)

    def explain(self, savers: Set[str]) -> RealWork:
        weighed = list(self._weigh(savers, self._cuts(savers)))
        families = defaultdict(list)
        for x in weighed:
            families[x.part.family].append(x)
        rows = [
            FamilyWorth(
                family,
                share=round(sum(x.part.share for x in parts), 3),
                unmeasured=round(sum(x.unmeasured for x in parts), 3),
                saved=round(sum(x.saved for x in parts), 3),
                scenarios=tuple(dict.fromkeys(cut.plain.id for x in parts for cut in x.cuts)),
            )
            for family, parts in families.items()
        ]
        standing = self._standing(savers, weighed)
        return RealWork(
            credit=self.mix.credit,
            conversations=self.mix.conversations,
            requests=self.mix.requests,
            saved=round(sum(x.saved for x in weighed) - standing, 2),
            standing=round(standing, 2),
            families=tuple(sorted(rows, key=lambda x: (-x.share, x.family))),
        )

    def _case(self, savers: Set[str], called: Set[str], leaving_out: str | None) -> Worth:
        cuts = [cut for cut in self._cuts(called) if cut.plain.id != leaving_out]
        weighed, roles = list(self._weigh(called, cuts)), set(map(self._role, called))
        return evidence.worth(
            (),
            standing=self._standing(savers, weighed),
            saved=sum(x.saved for x in weighed) if any(x.cuts for x in weighed) else None,
            error=sum(x.error for x in weighed),
            unchecked=sum(x.unchecked for x in weighed),
            unreplayed=sum(x.unmeasured for x in weighed) + self.mix.schemas * ("router" in roles),
            prose=self.mix.prose * ("instructions" in roles),
            misses=sum(cut.saved.miss is not None for cut in cuts),
        )

    def _fault(self, savers: Set[str]) -> str | None:
        for saver in map(self.arms.stack.savers.__getitem__, sorted(savers)):
            if saver.status != "ok":
                return saver.reason or saver.status
        if not self.arms.stack.scenarios:
            return "no scenario succeeded"
        return None if savers else "no saver ran"

    def _trials(self, savers: Set[str]) -> list[Trial]:
        return [trial for trial in self.trials if trial.saver in savers]

    def _role(self, name: str) -> str:
        return self.arms.stack.savers[name].role

    def _cuts(self, savers: Set[str]) -> list[_Cut]:
        """Each scenario that these savers were tried on, from the smallest stack that has them."""
        tried = [self.arms.stack, *self.arms.others]
        arms = [arm for arm in tried if savers <= set(working_savers(arm))]
        arms.sort(key=lambda arm: len(working_savers(arm)))
        return [
            _Cut(plain, saved)
            for plain, saved in zip(self.arms.baseline.scenarios, arms[0].scenarios, strict=True)
            if plain.calls and saved.calls and saved.saver in (None, *savers)
        ]

    def _weigh(self, savers: Set[str], cuts: Sequence[_Cut]) -> Iterator[_Weighed]:
        """Each slice of the history once, however many of the savers reach it."""
        checked = [cut.saved for cut in cuts if cut.shortened and cut.saved.facts]
        miss_rate = evidence.highest_miss_rate(sum(bool(x.miss) for x in checked), len(checked))
        measured: dict[str, dict[int, list[_Cut]]] = defaultdict(lambda: defaultdict(list))
        for cut in cuts:
            measured[cut.family][cut.band].append(cut)
        roles = set(map(self._role, savers))
        for part in self.mix.slices:
            if reaching := {x for x in roles if evidence.reaches(x, part.kind, part.family)}:
                # A cut that was measured on longer output says nothing about this.
                bands = [band for band in measured[part.family] if band <= part.band]
                nearest = measured[part.family][max(bands)] if bands else []
                yield self._weigh_slice(part, nearest, reaching, miss_rate)

    def _weigh_slice(
        self, part: Slice, cuts: Sequence[_Cut], roles: Set[str], miss_rate: float
    ) -> _Weighed:
        gains = [cut.gain(part, self.mix) for cut in cuts] or [0]
        unchecked = [cut.shortened and not (cut.saved.facts or cut.saved.miss) for cut in cuts]
        # It is no evidence that the script kept a call from a tool, or that a saver left shorter
        # output alone.
        optional = any(map(evidence.may_be_ignored, roles))
        tried = any(
            (cut.saved.saver or not optional) and (cut.shortened or cut.band == part.band)
            for cut in cuts
        )
        return _Weighed(
            part,
            cuts,
            saved=(max(gains) + min(gains)) / 2,
            error=(max(gains) - min(gains)) / 2,
            unchecked=fmean(unchecked or [0]) * miss_rate * (part.share + part.retries),
            unmeasured=0 if tried else part.share - max(0, *gains),
        )

    def _standing(self, savers: Set[str], weighed: Sequence[_Weighed]) -> float:
        """A tool is looked up once in each conversation, if there are calls enough for that."""
        cost = 0.0
        for item in self.arms.stack.standing.items:
            if item.saver not in savers:
                continue
            carried = item.input_tokens + item.output_tokens
            if item.kind != "look-up":
                cost += carried * self.mix.standing_token
            elif used := [x.part for x in weighed if any(_uses(c, item.name) for c in x.cuts)]:
                calls = sum(part.results for part in used)
                each = sum(carried * part.added_token + item.turns * part.retries for part in used)
                cost += each * min(1, self.mix.conversations / calls)
        return cost


def _uses(cut: _Cut, tool: str) -> bool:
    return any(call.tool == tool for call in cut.saved.calls)
