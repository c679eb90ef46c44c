"""What each saver adds: arms that differ in one saver, set against each other."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import msgspec

from tare.conversation import Pricing
from tare.evidence import Verdict
from tare.tokens import bill
from tare.tokens.findings.arms import Arms, pairs, working_savers
from tare.tokens.findings.saving import Saving
from tare.tokens.result import TokensResult


class StackTried(msgspec.Struct, frozen=True):
    """What the scenarios took with one set of savers."""

    savers: tuple[str, ...]
    total: Saving
    turns: int
    usd: float | None
    """The estimated bill, with caching."""


class WorsenedScenario(msgspec.Struct, frozen=True):
    """A scenario that takes more tokens with a saver than without it."""

    scenario: str
    action: str
    total: Saving


class KeepOrSkip(msgspec.Struct, frozen=True, kw_only=True):
    """What one saver adds, alone and in the stack, and whether to keep it."""

    saver: str
    verdict: Literal["keep", "skip"]
    """`keep` only if it `saves` on real work. The figures below are the scenarios'."""
    alone: Saving
    """The baseline against this saver by itself."""
    in_stack: Saving
    """The rest of the stack against all of it."""
    added_to: tuple[str, ...]
    """The savers beside which `gain` was measured."""
    gain: Saving
    saved_usd: float | None
    scenarios: int
    """How many scenarios it took beside those savers."""
    standing: int
    """How much it raised the standing cost beside those savers."""
    rests_on: tuple[str, ...] = ()
    """Always empty, since no scenario decides the verdict."""
    makes_worse: tuple[WorsenedScenario, ...]
    """The scenarios that cost more with this saver alone, the worst first."""


class Contribution(msgspec.Struct, frozen=True):
    """What `--ablate` found: the stacks in order of cost, and each saver's part."""

    stacks: tuple[StackTried, ...]
    """The best first: by the scenarios' bill, then by tokens. The baseline has no savers."""
    best: tuple[str, ...]
    fewest_tokens: tuple[str, ...]
    verdicts: tuple[KeepOrSkip, ...]
    """For each saver that was tried both alone and left out."""


class _ArmCost(NamedTuple):
    """What an arm cost, for ranking it. With no price, `usd` is 0 and the tokens decide."""

    usd: float
    tokens: int
    savers: int
    arm: TokensResult

    @property
    def cost(self) -> tuple[float, int]:
        return self.usd, self.tokens


def contribution(
    arms: Arms, real_work: Mapping[str, Verdict], model: str, pricing: Pricing
) -> Contribution | None:
    """Compares the arms that differ in one saver, or gives None if there are none."""
    whole = frozenset(working_savers(arms.stack))
    if not arms.others and len(whole) != 1:
        return None
    tried: dict[frozenset[str], _ArmCost] = {}
    for arm in (arms.baseline, arms.stack, *arms.others):
        if (savers := frozenset(working_savers(arm))) not in tried:
            paid = bill.price_arm(bill.conversation(arm, model), pricing)
            tried[savers] = _ArmCost(paid.usd if paid else 0, arm.totals.total, len(savers), arm)
    stacks = tuple(
        StackTried(
            savers=working_savers(x.arm),
            total=_saving(arms.baseline, x.arm),
            turns=len(list(bill.turns(x.arm))),
            usd=x.usd or None,
        )
        for x in sorted(tried.values(), key=lambda x: (x.cost, x.savers))
    )
    verdicts = tuple(
        _keep_or_skip(name, whole, tried, keep=real_work[name].verdict == "saves")
        for name in sorted(whole)
        if frozenset([name]) in tried and whole - {name} in tried
    )
    fewest = min(stacks, key=lambda stack: stack.total.stack)
    return Contribution(stacks, stacks[0].savers, fewest.savers, verdicts)


def _keep_or_skip(
    name: str, whole: frozenset[str], tried: dict[frozenset[str], _ArmCost], *, keep: bool
) -> KeepOrSkip:
    def cheaper_side(rest: frozenset[str]) -> tuple[tuple[float, int], list[str]]:
        return min(tried[rest].cost, tried[rest | {name}].cost), sorted(rest)

    # In the best company that it was tried in, it earns no credit merely for taking scenarios
    # away from a worse saver.
    rest = min((x for x in tried if name not in x and x | {name} in tried), key=cheaper_side)
    without, with_it = tried[rest], tried[rest | {name}]
    baseline, alone = tried[frozenset()].arm, tried[frozenset([name])].arm
    changes = [
        WorsenedScenario(plain.id, plain.action, Saving.between(plain.total, saved.total))
        for plain, saved in pairs(baseline, alone)
        if saved.saver == name or saved.total != plain.total
    ]
    changes.sort(key=lambda x: -abs(x.total.saved))
    return KeepOrSkip(
        saver=name,
        verdict="keep" if keep else "skip",
        alone=_saving(baseline, alone),
        in_stack=_saving(tried[whole - {name}].arm, tried[whole].arm),
        added_to=tuple(sorted(rest)),
        gain=_saving(without.arm, with_it.arm),
        saved_usd=round(without.usd - with_it.usd, 9) if without.usd else None,
        scenarios=sum(scenario.saver == name for scenario in with_it.arm.scenarios),
        standing=with_it.arm.standing.total - without.arm.standing.total,
        makes_worse=tuple(x for x in changes if x.total.saved < 0),
    )


def _saving(before: TokensResult, after: TokensResult) -> Saving:
    return Saving.between(before.totals.total, after.totals.total)
