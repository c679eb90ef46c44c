"""What the scenarios' cuts are worth on real work: each weighed by its family's share of a bill."""

from collections import defaultdict
from collections.abc import Sequence, Set
from dataclasses import dataclass
from itertools import accumulate

import msgspec
from msgspec.structs import replace

from tare import evidence
from tare.conversation import WEIGHTS
from tare.evidence import Mix, Slice, Trial, Verdict
from tare.evidence.mix import RETRY_CALL_TOKENS
from tare.tokens import bill
from tare.tokens.findings.arms import Arms, pairs, working_savers
from tare.tokens.findings.cuts import Cut, Weighed, weigh
from tare.tokens.result import TokensResult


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
    """What the savers load, and any cache that a proxy breaks."""
    families: tuple[FamilyWorth, ...]
    """Those within the stack's reach, the largest first."""


@dataclass(frozen=True)
class Scale:
    """Weighs any of the stack's savers, by what the arms of one run measured."""

    arms: Arms
    mix: Mix
    trials: Sequence[Trial]

    def worth(self, savers: Set[str], *, leaving_out: Set[str] = frozenset()) -> Verdict:
        """A call on which a saver broke pays its retry, but never decides the verdict."""
        trials = [trial for trial in self.trials if trial.saver in savers]
        if fault := self._why_not(savers):
            return evidence.faulty((), fault, trials)
        found = self._range(savers, leaving_out, trials)
        taken = [cut.saved for cut in self._cuts(savers) if cut.role]
        if broken := {x.id: f"{x.id}: {x.reason}" for x in taken if x.fault}:
            sound = self._range(savers, {*leaving_out, *broken}, trials)
            if len(broken) == len(taken) or found.verdict not in ("saves", sound.verdict):
                return replace(found, verdict="unclear", fault=next(iter(broken.values())))
        return found

    def explain(self, savers: Set[str]) -> RealWork:
        weighed = list(weigh(self._cuts(savers), self._roles(savers), self.mix))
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
        standing = self._standing(savers, weighed) + self._lost_cache(savers)
        return RealWork(
            credit=self.mix.credit,
            conversations=self.mix.conversations,
            requests=self.mix.requests,
            saved=round(sum(x.saved for x in weighed) - standing, 2),
            standing=round(standing, 2),
            families=tuple(sorted(rows, key=lambda x: (-x.share, x.family))),
        )

    def _range(self, savers: Set[str], leaving_out: Set[str], trials: Sequence[Trial]) -> Verdict:
        """It holds whichever the agent calls of the tools that it may ignore."""
        optional = {x for x in savers if any(map(evidence.may_be_ignored, self._roles({x})))}
        ways = [savers, savers - optional, *((savers - optional) | {x} for x in sorted(optional))]
        always, *_ = cases = [self._case(savers, called, leaving_out) for called in ways]
        low, high = min(x.low or 0 for x in cases), max(x.high or 0 for x in cases)
        ignored = round(high - low - (always.high or 0) + (always.low or 0), 2)
        return replace(
            evidence.worth((), standing=0, saved=low, unreplayed=high - low, trials=trials),
            misses=always.misses,
            replayed=always.replayed,
            doubts=always.doubts | {"optional": ignored} if ignored else always.doubts,
            optional=optional == savers,
        )

    def _case(self, savers: Set[str], called: Set[str], leaving_out: Set[str]) -> Verdict:
        cuts = [cut for cut in self._cuts(called) if cut.plain.id not in leaving_out]
        roles = self._roles(called)
        weighed = list(weigh(cuts, roles, self.mix))
        return evidence.worth(
            (),
            standing=self._standing(savers, weighed) + self._lost_cache(called),
            saved=sum(x.saved for x in weighed) if any(x.cuts for x in weighed) else None,
            error=sum(x.error for x in weighed),
            unchecked=sum(x.unchecked for x in weighed),
            unreplayed=sum(x.unmeasured for x in weighed) + self.mix.schemas * ("router" in roles),
            prose=self.mix.prose * ("instructions" in roles),
            misses=sum(bool(cut.saved.miss) and not cut.saved.fault for cut in cuts),
        )

    def _why_not(self, savers: Set[str]) -> str | None:
        for saver in (self.arms.stack.savers[name] for name in sorted(savers)):
            if saver.status != "ok":
                return saver.reason or saver.status
        if not self.arms.stack.scenarios:
            return "no scenario succeeded"
        return None if savers else "no saver ran"

    def _roles(self, savers: Set[str]) -> set[str]:
        return {self.arms.stack.savers[name].role for name in savers}

    def _arm(self, savers: Set[str]) -> TokensResult | None:
        """The smallest stack that has them, and no other proxy, which would touch every result."""
        fitting = []
        for arm in (self.arms.stack, *self.arms.others):
            working = set(working_savers(arm))
            if savers <= working and all(arm.savers[x].role != "proxy" for x in working - savers):
                fitting.append(arm)
        return min(fitting, key=lambda arm: len(working_savers(arm)), default=None)

    def _cuts(self, savers: Set[str]) -> list[Cut]:
        """Each scenario that these savers were tried on."""
        arm = self._arm(savers)
        return [
            Cut(plain, saved, saved.saver and self.arms.stack.savers[saved.saver].role)
            for plain, saved in (pairs(self.arms.baseline, arm) if arm else ())
            if saved.saver in (None, *savers) and saved.varies != "always"
            if plain.calls and saved.calls
        ]

    def _standing(self, savers: Set[str], weighed: Sequence[Weighed]) -> float:
        """A tool is looked up once in each conversation, if there are calls enough for that."""
        cost = 0.0
        for item in self.arms.stack.standing.items:
            if item.saver not in savers:
                continue
            carried = item.input_tokens + item.output_tokens
            if item.kind != "look-up":
                cost += carried * self.mix.standing_token
            elif used := [x.part for x in weighed if _calls(x.cuts, item.name)]:
                each = sum(carried * part.added_token + item.turns * part.retries for part in used)
                cost += each * self.mix.conversations / max(self.mix.conversations, _results(used))
        return cost

    def _lost_cache(self, savers: Set[str]) -> float:
        """A proxy makes as large a share of the history's context be written again."""
        arm, slices = self._arm(savers), self.mix.slices
        lost = sum(call.rewrote_tokens for x in arm.scenarios for call in x.calls) if arm else 0
        if not (arm and lost and slices):
            return 0
        *contexts, _ = accumulate(turn[0] + turn[1] for turn in bill.turns(arm))
        call = RETRY_CALL_TOKENS * self.mix.output_token
        one_read = sum(x.retries for x in slices) / _results(slices) - call
        dearer = WEIGHTS.cache_write / WEIGHTS.cache_read - 1
        return min(1, lost / sum(contexts)) * self.mix.requests * one_read * dearer


def _results(slices: Sequence[Slice]) -> int:
    return sum(part.results for part in slices)


def _calls(cuts: Sequence[Cut], tool: str) -> bool:
    return any(call.tool == tool for cut in cuts for call in cut.saved.calls)
