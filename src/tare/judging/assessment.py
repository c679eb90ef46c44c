"""Savers on one history: what they can reach, what they add, and what they are then worth."""

from collections.abc import Sequence
from functools import cache, cached_property, partial

from tare.conversation import Kind, Source
from tare.conversation.attribution import TextCostSum
from tare.evidence import Verdict, family_of, fault_verdict, may_be_ignored, reaches, verdict_of
from tare.evidence.findings import SaverFindings
from tare.evidence.words import range_in_words
from tare.judging.costs import ConversationCosts, HistoryCosts, ResultCost, Stretch, share_of
from tare.judging.estimate import SampleEstimate
from tare.judging.outcomes import SampleDraw
from tare.judging.sampling import sampling_error
from tare.judging.stack_member import StackMember
from tare.savers import Saver


class SaverAssessment:
    """Gathers the evidence on one saver, or on several as one, and gives the verdict.

    It covers only the conversations in which none of them was already in use.
    """

    def __init__(self, members: Sequence[StackMember], history: HistoryCosts) -> None:
        self.members, self.history = members, history
        self.names = [x.saver.name for x in members]
        self.conversations = [
            x for x in history.conversations if x.savers_in_use.isdisjoint(self.names)
        ]
        self.share = partial(share_of, sum(x.bill for x in self.conversations))
        self._roles = frozenset(x.saver.role for x in members)
        self.draws: dict[str, list[SampleDraw]] = {}
        """The sample as installed, by strategy. It is empty if nothing was replayed."""
        self.always_called: dict[str, list[SampleDraw]] = {}
        """The sample if the agent sent an optional tool every result, by strategy."""
        self.removable: list[tuple[float, float]] = []
        """For each sampled result, the cost that an optional tool could remove, and its scale."""

    @property
    def member(self) -> StackMember:
        return self.members[0]

    @property
    def saver(self) -> Saver:
        return self.member.saver

    @property
    def fault(self) -> str | None:
        if len(self.members) == 1:
            return self.member.fault
        return next((f"{x.saver.name}: {x.fault}" for x in self.members if x.fault), None)

    @property
    def is_optional_tool(self) -> bool:
        """Whether the agent may ignore it. A stack never counts as optional."""
        return len(self.members) == 1 and may_be_ignored(self.saver.role)

    @property
    def stretches(self) -> list[Stretch]:
        return [stretch for x in self.conversations for stretch in x.stretches]

    @cached_property
    def results(self) -> list[tuple[Stretch, ResultCost]]:
        """The tool results that its savers can touch."""
        return [
            (stretch, result)
            for stretch in self.stretches
            for result in stretch.results
            if _reaches(self._roles, result.text_cost.source)
        ]

    @cached_property
    def within_reach(self) -> dict[tuple[ConversationCosts, Source], TextCostSum]:
        reached = {source for source in self.history.sources if _reaches(self._roles, source)}
        return {
            (costs, source): costs.by_source[source]
            for costs in self.conversations
            for source in costs.by_source
            if source in reached
        }

    def judge(self) -> tuple[Verdict, SaverFindings]:
        """Gives the verdict and what stands behind it, for the strategy that does best."""
        installed = self._estimates(self.draws) or {"": SampleEstimate([], self.share)}
        verdicts = {name: self._as_installed(x) for name, x in installed.items()}
        strategy = _best(verdicts)
        verdict, shown, always_called = verdicts[strategy], installed[strategy], None
        if always := self._estimates(self.always_called):
            # It is on this larger sample that a sandbox's strategies and cuts can be told apart.
            verdicts = {name: self._always_called(x, name) for name, x in always.items()}
            strategy = _best(verdicts)
            always_called, shown = verdicts[strategy], always[strategy]
        del verdicts[strategy]
        reach, measured = self.share(self._reach), self.member.measured
        return verdict, SaverFindings(
            version=measured.version if measured and len(self.members) == 1 else "",
            reach=reach,
            replayed=round(reach * shown.coverage, 4),
            standing=self._standing,
            loaded_schemas=self._schemas,
            results=sum(x.count for (_, y), x in self.within_reach.items() if y.kind != Kind.FIXED),
            tried=len(shown.outcomes),
            stretches=len(shown.draws) if self.saver.role == "proxy" else 0,
            failures=sum(x.status == "failed" for _, x in shown.outcomes),
            families=shown.families(),
            unreplayed=shown.unreplayed_by_family(),
            miss_rates=shown.rates.rows(self.saver.name),
            always_called=always_called,
            strategy=strategy,
            other_strategies={name: range_in_words(x) for name, x in verdicts.items()},
            caveat=self.saver.manifest.caveat if shown.outcomes else "",
        )

    def _estimates(self, draws: dict[str, list[SampleDraw]]) -> dict[str, SampleEstimate]:
        return (
            {} if self.fault else {name: SampleEstimate(x, self.share) for name, x in draws.items()}
        )

    def _as_installed(self, estimate: SampleEstimate) -> Verdict:
        role = self.saver.role
        # A router or a graph is never replayed, so its bound stands even if it cannot start.
        if self.fault and role not in ("router", "graph"):
            return fault_verdict(self.names, self.fault)
        if not any(x.bill for x in self.conversations):
            who = "it was" if len(self.members) == 1 else "one of them was"
            return fault_verdict(self.names, f"{who} already in use in every conversation")
        used_well = self._used_well() if self.is_optional_tool else None
        # Without a result in reach, a replay would have had nothing to find.
        if estimate.replayed or (self.draws and not self.results):
            return self._verdict(estimate, used_well=used_well)
        judged = partial(verdict_of, self.names, standing=self._standing)
        if role == "graph":  # its hooks only add words, so that as installed it takes nothing
            return judged(saved=0.0, replayed=False, used_well=used_well)
        if role == "instructions":
            return judged(prose=self.share(self._reach))
        return judged(unreplayed=self.share(self._reach), used_well=used_well)

    def _always_called(self, estimate: SampleEstimate, strategy: str) -> Verdict:
        lookups = sum(
            self.member.lookup_tokens(x.conversation, strategy) * self._standing_token_cost(x)
            for x in self.conversations
        )
        return self._verdict(estimate, extra_cost=self.share(lookups))

    def _verdict(
        self, estimate: SampleEstimate, *, used_well: float | None = None, extra_cost: float = 0.0
    ) -> Verdict:
        return verdict_of(
            self.names,
            standing=self._standing,
            saved=estimate.saved - extra_cost,
            likely_misses=estimate.likely_misses,
            unchecked=estimate.unchecked,
            unreplayed=estimate.unreplayed,
            error=estimate.error,
            used_well=used_well,
            has_optional_tools=any(map(may_be_ignored, self._roles)) and len(self.members) > 1,
            misses=estimate.misses,
        )

    def _used_well(self) -> float:
        """Gives the most that an optional tool could save: with no sample, all its reach."""
        if not self.removable:
            return self.share(self._reach)
        total = sum(cost * scale for cost, scale in self.removable)
        return self.share(min(self._reach, total + sampling_error(self.removable)))

    @cached_property
    def _reach(self) -> float:
        if self.saver.role == "instructions":
            return sum(stretch.prose for stretch in self.stretches)
        return sum(map(self.history.cost_of, self.within_reach.values()))

    @cached_property
    def _standing(self) -> float | None:
        """The share of the bill that it adds whether or not it is called. None if unmeasured."""
        if not all(member.measured for member in self.members):
            return None
        return self.share(
            sum(
                member.prompt_tokens(x.conversation).today * self._standing_token_cost(x)
                + member.hook_words_cost(x)
                for member in self.members
                for x in self.conversations
            )
        )

    @cached_property
    def _schemas(self) -> float:
        """The further share of the bill that it would add if its MCP schemas were not deferred."""
        total = 0.0
        for member in self.members:
            for costs in self.conversations:
                tokens = member.prompt_tokens(costs.conversation)
                total += (tokens.as_recorded - tokens.today) * self._standing_token_cost(costs)
        return self.share(total)

    def _standing_token_cost(self, costs: ConversationCosts) -> float:
        return self.history.cost_of(costs.standing_token)


@cache
def _reaches(roles: frozenset[str], source: Source) -> bool:
    if source.kind is Kind.FIXED:  # it is listed only where it holds MCP schemas
        return "router" in roles
    return any(reaches(role, source.kind, family_of(source)) for role in roles)


def _best(verdicts: dict[str, Verdict]) -> str:
    return max(verdicts, key=lambda name: verdicts[name].likely or 0)
