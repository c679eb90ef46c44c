"""Where the stack's saving came from: by scenario and by saver."""

import math
from typing import Literal

import msgspec

from tare.tokens.facts import Fact
from tare.tokens.findings.arms import pairs, working_savers
from tare.tokens.findings.saving import Saving
from tare.tokens.findings.walk import first_try
from tare.tokens.result import CallStep, Miss, TokensResult


class ScenarioAccount(msgspec.Struct, frozen=True, kw_only=True):
    """One scenario's tokens on both arms, and what its saver lost."""

    id: str
    action: str
    saver: str | None
    status: str
    checked: bool
    input: Saving
    output: Saving
    total: Saving
    calls: Saving
    retries: tuple[CallStep, ...]
    """The stack's steps after its first try."""
    retry_tokens: int
    miss: Miss | None
    lost_facts: tuple[Fact, ...]
    exit_status: Literal["changed", "hidden"] | None
    misleading: bool
    reason: str | None
    fault: bool
    """The saver broke on it."""


class SaverAccount(msgspec.Struct, frozen=True, kw_only=True):
    """What one saver gained on its scenarios, and what it cost to have installed."""

    saver: str
    scenarios: int
    retried: int
    gross: int
    """Saved on the scenarios that it took, retries paid."""
    standing: int
    """What it loads. A router is credited with the catalogue that it hides."""
    net: int
    calls_to_repay: int | None
    """Calls of its average gain that cover its standing cost; None if its calls gain nothing."""


def by_scenario(baseline: TokensResult, stack: TokensResult) -> tuple[ScenarioAccount, ...]:
    accounts = []
    for plain, saved in pairs(baseline, stack):
        retries = saved.calls[len(first_try(saved)) :]
        accounts.append(
            ScenarioAccount(
                id=saved.id,
                action=plain.action,
                saver=saved.saver,
                status=saved.status,
                checked=bool(saved.facts),
                input=Saving.between(plain.input_tokens, saved.input_tokens),
                output=Saving.between(plain.output_tokens, saved.output_tokens),
                total=Saving.between(plain.total, saved.total),
                calls=Saving.between(len(plain.calls), len(saved.calls)),
                retries=tuple(call.step for call in retries),
                retry_tokens=sum(call.call_tokens + call.seen_tokens for call in retries),
                miss=saved.miss,
                lost_facts=saved.lost_facts,
                exit_status=saved.exit_status,
                misleading=saved.misleading,
                reason=saved.reason,
                fault=saved.fault,
            )
        )
    return tuple(accounts)


def by_saver(baseline: TokensResult, stack: TokensResult) -> tuple[SaverAccount, ...]:
    names = working_savers(stack)
    routers = [name for name in names if stack.savers[name].role == "router"]
    # Of two routers, the one that took the calls is the one in front of the catalogue.
    routers.sort(key=lambda name: all(x.saver != name for x in stack.scenarios))
    accounts = []
    for name in names:
        taken = [(plain, saved) for plain, saved in pairs(baseline, stack) if saved.saver == name]
        gross = sum(plain.total - saved.total for plain, saved in taken)
        standing = _standing(stack, name)
        if name in routers[:1]:
            standing += _standing(stack, None) - _standing(baseline, None)
        accounts.append(
            SaverAccount(
                saver=name,
                scenarios=len(taken),
                retried=sum(saved.status == "recovered" for _, saved in taken),
                gross=gross,
                standing=standing,
                net=gross - standing,
                calls_to_repay=_calls_to_repay(standing, gross, len(taken)),
            )
        )
    return tuple(accounts)


def _standing(arm: TokensResult, saver: str | None) -> int:
    return sum(x.input_tokens + x.output_tokens for x in arm.standing.items if x.saver == saver)


def _calls_to_repay(standing: int, gross: int, calls: int) -> int | None:
    if gross > 0:
        return max(0, math.ceil(standing * calls / gross))
    return 0 if standing <= 0 and gross == 0 else None
