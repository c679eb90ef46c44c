"""Which savers pay: arms that differ in one saver, set against each other."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import msgspec

from tare.conversation import Pricing
from tare.tokens import bill
from tare.tokens.findings.arms import Arms, leaving_out, pairs, working_savers
from tare.tokens.findings.saving import Saving
from tare.tokens.result import TokensResult

_SUSPECTS = 10
"""A verdict is tested without each of this many scenarios: those that the saver changes most."""


class StackTried(msgspec.Struct, frozen=True):
    savers: tuple[str, ...]
    total: Saving
    turns: int
    usd: float | None
    """The estimated bill, with caching."""


class Worse(msgspec.Struct, frozen=True):
    scenario: str
    action: str
    total: Saving


class KeepOrSkip(msgspec.Struct, frozen=True, kw_only=True):
    saver: str
    verdict: Literal["keep", "skip"]
    alone: Saving
    """The baseline against this saver by itself."""
    in_stack: Saving
    """The rest of the stack against all of it."""
    added_to: tuple[str, ...]
    """The savers beside which it was judged."""
    gain: Saving
    saved_usd: float | None
    scenarios: int
    """How many it took there."""
    standing: int
    """How much it raised the standing cost there."""
    rests_on: tuple[str, ...]
    """Without any one of these scenarios, the verdict would be the other."""
    makes_worse: tuple[Worse, ...]
    """When it runs alone, worst first."""


class Contribution(msgspec.Struct, frozen=True):
    stacks: tuple[StackTried, ...]
    """The best first: by the bill, then by tokens. The baseline is the stack of no savers."""
    best: tuple[str, ...]
    fewest_tokens: tuple[str, ...]
    verdicts: tuple[KeepOrSkip, ...]
    """For each saver that was tried both alone and left out."""


class _Cost(NamedTuple):
    """Stacks are ranked by this. With no price, every bill is 0 and the tokens decide."""

    usd: float
    tokens: int


class _Trial(NamedTuple):
    arm: TokensResult
    cost: _Cost


_Tried = dict[frozenset[str], _Trial]
_Price = Callable[[TokensResult], _Cost]


def contribution(arms: Arms, model: str, pricing: Pricing) -> Contribution | None:
    """None if there is nothing to tell the savers apart by. A stack of one needs no further arm."""
    whole = frozenset(working_savers(arms.stack))
    if not arms.others and len(whole) != 1:
        return None

    def price(arm: TokensResult) -> _Cost:
        paid = bill.charge(bill.conversation(arm, model), pricing)
        return _Cost(paid.usd if paid else 0, arm.totals.total)

    tried: _Tried = {}
    for arm in (arms.baseline, arms.stack, *arms.others):
        if (savers := frozenset(working_savers(arm))) not in tried:
            tried[savers] = _Trial(arm, price(arm))
    stacks = tuple(
        StackTried(
            savers=working_savers(arm),
            total=_saving(arms.baseline, arm),
            turns=len(list(bill.turns(arm))),
            usd=cost.usd or None,
        )
        for arm, cost in sorted(tried.values(), key=lambda x: (x.cost, len(working_savers(x.arm))))
    )
    verdicts = tuple(
        _verdict(name, whole, tried, price)
        for name in sorted(whole)
        if frozenset([name]) in tried and whole - {name} in tried
    )
    fewest = min(stacks, key=lambda stack: stack.total.stack)
    return Contribution(stacks, stacks[0].savers, fewest.savers, verdicts)


def _verdict(name: str, whole: frozenset[str], tried: _Tried, price: _Price) -> KeepOrSkip:
    def better_side(rest: frozenset[str]) -> tuple[_Cost, list[str]]:
        return min(tried[rest].cost, tried[rest | {name}].cost), sorted(rest)

    # Judged in the best company that it was tried in, so that it earns no credit merely for
    # taking scenarios away from a worse saver.
    rest = min((x for x in tried if name not in x and x | {name} in tried), key=better_side)
    (without, before), (with_it, after) = tried[rest], tried[rest | {name}]
    baseline, alone = tried[frozenset()].arm, tried[frozenset([name])].arm
    worse = [
        Worse(plain.id, plain.action, Saving.between(plain.total, saved.total))
        for plain, saved in pairs(baseline, alone)
        if saved.saver == name and saved.total > plain.total
    ]
    return KeepOrSkip(
        saver=name,
        verdict="keep" if after < before else "skip",
        alone=_saving(baseline, alone),
        in_stack=_saving(tried[whole - {name}].arm, tried[whole].arm),
        added_to=tuple(sorted(rest)),
        gain=_saving(without, with_it),
        saved_usd=round(before.usd - after.usd, 9) if before.usd else None,
        scenarios=sum(scenario.saver == name for scenario in with_it.scenarios),
        standing=with_it.standing.total - without.standing.total,
        rests_on=_rests_on(without, with_it, after < before, price),
        makes_worse=tuple(sorted(worse, key=lambda x: x.total.saved)),
    )


def _rests_on(
    without: TokensResult, with_it: TokensResult, keep: bool, price: _Price
) -> tuple[str, ...]:
    changes = {
        before.id: abs(before.total - after.total)
        for before, after in pairs(without, with_it)
        if before.calls != after.calls
    }
    return tuple(
        name
        for name in sorted(changes, key=lambda name: -changes[name])[:_SUSPECTS]
        if len(with_it.scenarios) == 1
        or (price(leaving_out(with_it, name)) < price(leaving_out(without, name))) != keep
    )


def _saving(before: TokensResult, after: TokensResult) -> Saving:
    return Saving.between(before.totals.total, after.totals.total)
