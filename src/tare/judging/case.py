"""One saver on one history: what it can reach, what it adds, and what it is then worth."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import islice

from tare.conversation import Conversation, Kind, Source
from tare.conversation.attribution import Charge, Ledger, Tally
from tare.evidence import Verdict, family_of, faulty, may_be_ignored, reaches, worth
from tare.evidence.reach import SEARCH
from tare.judging.costs import HistoryCosts, ResultCost, Stretch, one_standing_token, share_of
from tare.judging.findings import FamilyFindings, SaverFindings
from tare.judging.in_use import has_schemas_in_prompt
from tare.judging.outcomes import Draw, ResultOutcome, project
from tare.savers import Saver, SaverStanding

_SEEN = ("replayed", "left alone", "failed")
_SEARCHES = (SEARCH, "grep", "rg", "git grep", "find")
_DEFERRING_HOSTS = ("claude-code", "codex")


@dataclass(eq=False)
class SaverCase:
    """Its shares are of the conversations that did not already use the saver."""

    saver: Saver
    whole: HistoryCosts
    measured: SaverStanding | None = None
    fault: str | None = None
    """Why it could not be started, or how it broke."""
    within_reach: dict[Stretch, list[ResultCost]] = field(default_factory=dict)
    prompts: list[Charge] = field(default_factory=list)
    """The fixed prompts that it may shorten."""
    draws: dict[str, list[Draw]] = field(default_factory=dict)
    """By strategy. Empty if nothing was replayed."""
    prefix: defaultdict[str, Tally] = field(default_factory=lambda: defaultdict(Tally))
    """One more token in every request, by whether schemas are `deferred`, `loaded` or `either`."""
    _bill: float = 0.0
    _hooks: float = 0.0

    @property
    def charges(self) -> list[Charge]:
        """All that it can reach."""
        return [x.charge for results in self.within_reach.values() for x in results] + self.prompts

    def _token(self, *loadings: str) -> float:
        return sum(self.whole.cost_of(self.prefix[loading]) for loading in loadings)

    def add(
        self, conversation: Conversation, ledger: Ledger, stretches: Sequence[Stretch], bill: float
    ) -> None:
        self._bill += bill
        role = self.saver.role
        for stretch in stretches:
            reached = [x for x in stretch.results if _reaches(role, x.charge.source)]
            self.within_reach[stretch] = reached
        if role == "router" and has_schemas_in_prompt(conversation):
            self.prompts += [x for x in ledger.charges if x.source.kind is Kind.FIXED]
        # A transcript that shows no deferring may be from a release before the one now in use.
        unshown = "either" if conversation.host in _DEFERRING_HOSTS else "loaded"
        loading = "deferred" if conversation.defers_schemas else unshown
        self.prefix[loading].add(one_standing_token(ledger))
        for hook in self.measured.hook_words if self.measured else ():
            calls = (x for y in stretches for x in y.results if _kind(x.charge.source) == hook.on)
            hooked = enumerate(islice(calls, hook.most))
            self._hooks += sum(hook.at(earlier) * result.token for earlier, result in hooked)

    def judge(self) -> tuple[Verdict, SaverFindings]:
        by_strategy = {name: self._worth(name) for name in self.draws or [""]}
        best = max(
            by_strategy, key=lambda x: (by_strategy[x].low or 0) + (by_strategy[x].high or 0)
        )
        drawn = [(draw.scale, x) for draw in self.draws.get(best, ()) for x in draw.outcomes]
        through = sum(scale * x.result.cost for scale, x in drawn if x.fate in _SEEN)
        tried = sum(scale * x.result.cost for scale, x in drawn)
        reach = self._share(self._reach())
        return by_strategy.pop(best), SaverFindings(
            version=self.measured.version if self.measured else "",
            reach=reach,
            replayed=round(reach * through / (tried or 1), 4),
            standing=self._share(self._standing(self.measured)) if self.measured else None,
            results=sum(map(len, self.within_reach.values())),
            tried=len(drawn),
            stretches=len(self.draws.get(best, ())) if self.saver.role == "proxy" else 0,
            failures=sum(x.fate == "failed" for _, x in drawn),
            families=_by_family(drawn, self._share),
            strategy=best,
            other_strategies={name: x.range_in_words for name, x in by_strategy.items()},
            caveat=self.saver.manifest.caveat if drawn else "",
        )

    def _worth(self, strategy: str) -> Verdict:
        saver, measured, share = self.saver, self.measured, self._share
        # A router or a graph is never replayed, so its bound stands even if it cannot start.
        if self.fault and saver.role not in ("router", "graph"):
            return faulty([saver.name], self.fault)
        if not self._bill:
            return faulty([saver.name], "it was already in use in every conversation")
        standing = share(self._standing(measured)) if measured else None
        schemas = measured.loaded_tokens - measured.deferred_tokens if measured else 0
        judged = partial(
            worth,
            [saver.name],
            standing=standing,
            schemas=share(schemas * self._token("either")),
            optional=may_be_ignored(saver.role),
        )
        draws = self.draws.get(strategy, [])
        outcomes = [x for draw in draws for x in draw.outcomes]
        if not (measured and any(x.fate in _SEEN for x in outcomes)):
            bound = share(self._reach())
            return judged(prose=bound) if saver.role == "instructions" else judged(unreplayed=bound)
        found = project(draws)
        return judged(
            saved=share(
                found.saved
                - measured.lookup_tokens.get(strategy, 0) * self._token("deferred", "either")
            ),
            unchecked=share(found.unchecked),
            unreplayed=share(found.unreplayed),
            error=share(found.error),
            misses=sum(x.missed for x in outcomes),
        )

    def _share(self, amount: float) -> float:
        return share_of(self._bill, amount)

    def _reach(self) -> float:
        if self.saver.role == "instructions":
            return sum(stretch.prose for stretch in self.within_reach)
        return sum(map(self.whole.cost_of, self.charges))

    def _standing(self, measured: SaverStanding) -> float:
        loaded = measured.loaded_tokens * self._token("loaded")
        return measured.deferred_tokens * self._token("deferred", "either") + loaded + self._hooks


@cache
def _reaches(role: str, source: Source) -> bool:
    return reaches(role, source.kind, family_of(source))


@cache
def _kind(source: Source) -> str:
    """As a hook tells calls apart."""
    kinds = {Kind.SHELL: "shell", Kind.CODE: "read", Kind.MCP: "mcp"}
    return "search" if family_of(source) in _SEARCHES else kinds.get(source.kind, "")


def _by_family(
    drawn: Sequence[tuple[float, ResultOutcome]], share: Callable[[float], float]
) -> tuple[FamilyFindings, ...]:
    families = defaultdict(list)
    for scale, outcome in drawn:
        families[family_of(outcome.result.charge.source)].append((scale, outcome))
    findings = (
        FamilyFindings(
            family=family,
            tried=len(group),
            cut=sum(x.cut for _, x in group),
            checked=sum(x.cut and x.checked for _, x in group),
            missed=sum(x.missed for _, x in group),
            taken_off=share(sum(n * x.taken * x.result.cost for n, x in group)),
            misses_cost=share(sum(n * x.result.miss for n, x in group if x.missed)),
        )
        for family, group in families.items()
        if any(x.cut or x.missed for _, x in group)
    )
    return tuple(sorted(findings, key=lambda x: (-x.misses_cost, -x.taken_off, x.family)))
