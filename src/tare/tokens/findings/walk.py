"""The walk from a vendor's figure to the checked one, and the figures that stand beside it."""

from collections.abc import Callable, Sequence

import msgspec

from tare.tokens import bill
from tare.tokens.findings.arms import leaving_each_out, pairs
from tare.tokens.findings.saving import Saving, percent
from tare.tokens.result import ScenarioCall, ScenarioResult, TokensResult


class SavingWalk(msgspec.Struct, frozen=True):
    """The saving as a vendor would count it, and then with each cost that this leaves out."""

    as_advertised: Saving
    after_cuts: Saving
    best_case: Saving
    checked: Saving
    extrapolated: bool
    """`as_advertised` holds a raw output that was too long to count in full."""


class BaselineShare(msgspec.Struct, frozen=True):
    """Some of the scenarios, and their per cent of the baseline's tokens."""

    scenarios: int
    percent: float
    """Of the baseline's total."""


class LeftOut(msgspec.Struct, frozen=True):
    """The saving if one scenario is left out."""

    scenario: str
    saving: Saving


class FiguresBeside(msgspec.Struct, frozen=True):
    """The figures that say how far the headline's saving can be trusted."""

    turns: Saving
    untouched: BaselineShare
    unchecked: BaselineShare
    would_have_misled: int
    lowest: LeftOut | None
    """The headline's range with any one scenario left out; None with fewer than two."""
    highest: LeftOut | None


def walk(baseline: TokensResult, stack: TokensResult) -> SavingWalk:
    def first_results(count: Callable[[ScenarioCall], int]) -> list[int]:
        return [sum(map(count, _first_calls(arm))) for arm in (baseline, stack)]

    def best_case(arm: TokensResult) -> int:
        calls = sum(call.call_tokens + call.seen_tokens for call in _first_calls(arm))
        return arm.standing.total + sum(x.ask_tokens for x in arm.scenarios) + calls

    return SavingWalk(
        as_advertised=Saving.between(*first_results(lambda call: call.raw_tokens)),
        after_cuts=Saving.between(*first_results(lambda call: call.seen_tokens)),
        best_case=Saving.between(best_case(baseline), best_case(stack)),
        checked=Saving.between(baseline.totals.total, stack.totals.total),
        extrapolated=any(first_results(lambda call: call.raw_extrapolated)),
    )


def first_try(scenario: ScenarioResult) -> Sequence[ScenarioCall]:
    """The calls before any retry. A router needs two: it looks a tool up, then invokes it."""
    return [call for call in scenario.calls if call.step == "saver"] or scenario.calls[:1]


def _first_calls(arm: TokensResult) -> list[ScenarioCall]:
    return [call for scenario in arm.scenarios for call in first_try(scenario)]


def beside(baseline: TokensResult, stack: TokensResult) -> FiguresBeside:
    def share(applies: Callable[[ScenarioResult], bool]) -> BaselineShare:
        totals = [plain.total for plain, saved in pairs(baseline, stack) if applies(saved)]
        return BaselineShare(len(totals), percent(sum(totals), baseline.totals.total))

    ranked = sorted(_left_out(baseline, stack), key=lambda x: x.saving.saved_percent)
    return FiguresBeside(
        turns=Saving.between(*(len(list(bill.turns(arm))) for arm in (baseline, stack))),
        untouched=share(lambda scenario: scenario.saver is None),
        unchecked=share(lambda scenario: not scenario.facts),
        would_have_misled=sum(scenario.misleading for scenario in stack.scenarios),
        lowest=ranked[0] if ranked else None,
        highest=ranked[-1] if ranked else None,
    )


def _left_out(before: TokensResult, after: TokensResult) -> list[LeftOut]:
    if len(before.scenarios) < 2:
        return []
    rest = leaving_each_out(after)
    return [
        LeftOut(name, Saving.between(total, rest[name]))
        for name, total in leaving_each_out(before).items()
    ]
