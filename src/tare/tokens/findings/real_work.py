"""What the savers are worth on real work: audits' verdicts, and no figure of a scenario."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean, median

import msgspec
from msgspec.structs import replace

from tare.evidence import BilledTrial, Verdict, fault_verdict, may_be_ignored, verdict_of
from tare.evidence.combining import combine_histories, combine_stack
from tare.evidence.history import AuditedHistory, AuditedSaver
from tare.evidence.reach import takes_results
from tare.tokens.findings.arms import working_savers
from tare.tokens.result import TokensResult


class FamilyWorth(msgspec.Struct, frozen=True):
    """What the stack does to one family of results, in per cent of the histories' mean bill."""

    family: str
    share: float
    unmeasured: float
    """The part of `share` that could not be replayed."""
    saved: float
    scenarios: tuple[str, ...] = ()
    """Always empty: release 0.2.0 took these figures from scenarios."""


class HistoryVerdicts(msgspec.Struct, frozen=True, kw_only=True):
    """One history's verdicts on each saver, and on the stack."""

    credit: str
    """Whose history it is. Empty for the user's own."""
    host: str
    verdicts: dict[str, Verdict]
    stack_verdict: Verdict


class RealWork(msgspec.Struct, frozen=True, kw_only=True):
    """What the stack, as installed, does to real bills.

    Amounts are in per cent of the bill, and the median over the histories.
    """

    credit: str
    """Whose histories they are. Empty for the user's own."""
    conversations: int
    requests: int
    saved: float
    """The likely saving. Where that is unknown, no cut is counted, and only `standing` is paid."""
    standing: float
    families: tuple[FamilyWorth, ...]
    """Those within the stack's reach, the largest first."""
    histories: tuple[HistoryVerdicts, ...] = ()
    replayed_versions: dict[str, str] = {}
    """The savers of which a history saw another version than this run."""


class AuditedStack:
    """The savers of one arm, looked up in each history."""

    def __init__(
        self, arm: TokensResult, histories: Sequence[AuditedHistory], trials: Sequence[BilledTrial]
    ) -> None:
        self._arm, self._histories, self._trials = arm, histories, trials
        self._working = working_savers(arm)
        self._alone = [
            {name: self._saver(x, name) for name in sorted(arm.savers)} for x in histories
        ]
        self._stacks = [self._stack(*pair) for pair in zip(histories, self._alone, strict=True)]

    def verdicts(self) -> dict[str, Verdict]:
        return {name: self._across(x[name] for x in self._alone) for name in self._alone[0]}

    def stack_verdict(self) -> Verdict:
        return self._across(self._stacks)

    def real_work(self) -> RealWork:
        histories, likely = self._histories, self.stack_verdict().likely
        standing = round(median(x.standing for x in self._stacks), 2)
        return RealWork(
            credit="; ".join(x.credit for x in histories if x.credit),
            conversations=sum(x.conversations for x in histories),
            requests=sum(x.requests for x in histories),
            saved=0.0 - standing if likely is None else likely,
            standing=standing,
            families=self._families(),
            histories=tuple(
                HistoryVerdicts(
                    credit=history.credit,
                    host=history.host,
                    verdicts={name: replace(x.verdict, trials=()) for name, x in alone.items()},
                    stack_verdict=replace(stack.verdict, trials=()),
                )
                for history, alone, stack in zip(histories, self._alone, self._stacks, strict=True)
            ),
            replayed_versions={
                name: x.version
                for name, x in self._alone[0].items()
                if name in self._working and x.version not in ("", self._arm.savers[name].version)
            },
        )

    def _across(self, judged: Iterable[AuditedSaver]) -> Verdict:
        """Combines the public teams' verdicts. The user's own audit is repeated as it stands."""
        verdicts = [x.verdict for x in judged]
        if not self._histories[0].credit:
            return verdicts[0]
        return combine_histories(verdicts, self._trials_of(verdicts[0].savers))

    def _trials_of(self, names: Sequence[str]) -> list[BilledTrial]:
        return [trial for trial in self._trials if trial.saver in names]

    def _saver(self, history: AuditedHistory, name: str) -> AuditedSaver:
        state, judged = self._arm.savers[name], history.savers.get(name)
        if judged and state.status != "failed" and (state.status == "ok" or not history.credit):
            return judged
        if fault := self._fault(name):
            return AuditedSaver(verdict=fault_verdict([name], fault, self._trials_of([name])))
        return self._bound(history, [name])

    def _fault(self, name: str) -> str | None:
        state = self._arm.savers[name]
        if state.status != "ok":
            return state.reason or state.status
        taken = [x for x in self._arm.scenarios if x.saver == name]
        return (
            f"{taken[0].id}: {taken[0].reason}" if taken and all(x.fault for x in taken) else None
        )

    def _bound(self, history: AuditedHistory, names: Sequence[str]) -> AuditedSaver:
        """Bounds savers that this history never went through, as if all their reach vanished."""
        roles = [self._arm.savers[name].role for name in names]
        loaded = [x for x in self._arm.standing.items if x.kind in ("instructions", "tools")]
        standing = history.standing_token * sum(x.input_tokens for x in loaded if x.saver in names)
        families = history.within_reach(*roles)
        reach = sum(families.values()) + (history.schemas if "router" in roles else 0)
        verdict = verdict_of(
            names,
            standing=standing,
            unreplayed=reach,
            prose=history.prose if "instructions" in roles else 0,
            used_well=reach if len(roles) == 1 and may_be_ignored(roles[0]) else None,
            trials=self._trials_of(names),
        )
        return AuditedSaver(verdict=verdict, standing=standing, unreplayed=dict(families))

    def _stack(self, history: AuditedHistory, alone: Mapping[str, AuditedSaver]) -> AuditedSaver:
        """Judges the stack. Savers that share results have a range only if replayed as one."""
        roles = {name: self._arm.savers[name].role for name in self._working}
        hooked = [name for name, role in roles.items() if takes_results(role)]
        rest, parts = dict(roles), []
        whole = history.stack
        if (
            whole
            and len(whole.verdict.savers) > 1
            and {*hooked} <= {*whole.verdict.savers} <= {*roles}
        ):
            rest = {name: role for name, role in roles.items() if name not in whole.verdict.savers}
            if not rest:
                return whole
            parts.append(("rewriter", whole))
        elif len(hooked) > 1:
            rest = {name: role for name, role in roles.items() if name not in hooked}
            parts.append(("rewriter", self._bound(history, hooked)))
        parts += [(role, alone[name]) for name, role in rest.items()]
        return AuditedSaver(
            verdict=combine_stack([(role, x.verdict) for role, x in parts]),
            standing=sum(x.standing for _, x in parts),
            # A sandbox's cuts are of its being always called, which a stack's range is not.
            saved=_summed(x.saved for _, x in parts if not x.verdict.optional),
            unreplayed=_summed(x.unreplayed for _, x in parts),
        )

    def _families(self) -> tuple[FamilyWorth, ...]:
        roles = [self._arm.savers[name].role for name in self._working]
        shares = [history.within_reach(*roles) for history in self._histories]

        def mean(amounts: Iterable[Mapping[str, float]], family: str) -> float:
            return round(fmean(x.get(family, 0.0) for x in amounts), 3) + 0.0

        rows = [
            FamilyWorth(
                family,
                share=(share := mean(shares, family)),
                unmeasured=min(share, mean((x.unreplayed for x in self._stacks), family)),
                saved=mean((x.saved for x in self._stacks), family),
            )
            for family in {family for x in shares for family in x}
        ]
        return tuple(sorted(rows, key=lambda x: (-x.share, x.family)))


def _summed(amounts: Iterable[Mapping[str, float]]) -> dict[str, float]:
    every = list(amounts)
    return {key: sum(x.get(key, 0.0) for x in every) for amount in every for key in amount}
