"""Everything that the report says, as one record. This is what `--json` prints."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import msgspec

from tare import evidence
from tare.errors import InputError
from tare.evidence import Verdict
from tare.evidence.history import SaverAudit, public_teams
from tare.prices import Prices
from tare.results import Platform
from tare.tokens import bill
from tare.tokens.bill import Bill
from tare.tokens.findings import accounts
from tare.tokens.findings.arms import Arms, arrange, failures, narrowed
from tare.tokens.findings.contribution import Contribution, contribution
from tare.tokens.findings.real_work import AuditedStack, RealWork
from tare.tokens.findings.saving import Saving
from tare.tokens.findings.spread import Spread, spread
from tare.tokens.findings.walk import FiguresBeside, SavingWalk, beside, walk
from tare.tokens.result import SaverResult, ServerCost, Tokens, TokensResult, Variation

_RELEASED_DEFAULT = "claude-sonnet-5-5"
"""What a result of release 0.1.0 means by naming no model."""


class _Common(msgspec.Struct, frozen=True, kw_only=True, tag_field="kind"):
    headline: str = ""
    token_source: str
    tokenizer: str
    host: str
    host_version: str
    host_prompt_tokens: int
    workload: str
    derived: bool
    """The scenarios were derived from the repository."""
    commands: bool
    """They are those of `--run`."""
    varying: dict[str, Variation]
    """The scenarios whose plain output changed between runs."""
    created: str
    platform: Platform
    tare_version: str
    savers: dict[str, SaverResult]
    failed: dict[str, str]
    """The scenarios that are in no total, and why."""
    call_outs: dict[str, dict[str, int]]
    """By saver and host name, the most attempts on any one arm."""
    server_costs: tuple[ServerCost, ...]


class LoneArm(_Common, frozen=True, kw_only=True, tag="tokens-arm-summary"):
    """The summary of one arm that has nothing to be compared with."""

    mode: str
    totals: Tokens
    standing: Tokens
    scenarios: dict[str, Tokens]
    repeat_totals: tuple[int, ...]


class Comparison(_Common, frozen=True, kw_only=True, tag="tokens-summary"):
    """The summary of a stack against its baseline."""

    input: Saving
    output: Saving
    total: Saving
    standing: Saving
    walk: SavingWalk
    beside: FiguresBeside
    scenarios: tuple[accounts.ScenarioAccount, ...]
    by_saver: tuple[accounts.SaverAccount, ...]
    model: str
    price_source: str
    bill: Bill | None
    """None if the model has no known price."""
    contribution: Contribution | None
    spread: Spread | None
    verdicts: dict[str, Verdict]
    """Each saver by itself, as audits of real work judged it."""
    stack_verdict: Verdict
    real_work: RealWork


Summary = LoneArm | Comparison


def summary_of(results: Sequence[TokensResult]) -> Summary:
    if not results:
        raise InputError("a token report needs at least one result file")
    if len(results) == 1:
        return _lone_arm(results[0])
    arms = arrange(results)
    baseline, stack = arms.baseline, arms.stack
    priced = baseline if baseline.chose_prices and not stack.chose_prices else stack
    model = priced.model or baseline.model or _RELEASED_DEFAULT
    prices = Prices.stored(priced.prices) if priced.prices else Prices()
    before, after = (bill.conversation(arm, model) for arm in (baseline, stack))
    estimate = bill.estimate(before, after, prices.rates)
    audited = _audited(arms)
    verdicts = audited.verdicts()
    return Comparison(
        **_common(stack, results),
        input=Saving.between(baseline.totals.input_tokens, stack.totals.input_tokens),
        output=Saving.between(baseline.totals.output_tokens, stack.totals.output_tokens),
        total=Saving.between(baseline.totals.total, stack.totals.total),
        standing=Saving.between(baseline.standing.total, stack.standing.total),
        walk=walk(baseline, stack),
        beside=beside(baseline, stack),
        scenarios=accounts.by_scenario(baseline, stack),
        by_saver=accounts.by_saver(baseline, stack),
        model=model,
        bill=estimate,
        price_source=next((line.source for line in prices.used()), ""),
        contribution=contribution(arms, verdicts, model, prices.rates) if stack.scenarios else None,
        spread=spread(baseline, stack),
        verdicts=verdicts,
        stack_verdict=audited.stack_verdict(),
        real_work=audited.real_work(),
    )


def _audited(arms: Arms) -> AuditedStack:
    """Looks the stack up in the user's history if either arm has one, or else the teams'."""
    stack, both = arms.stack, (arms.stack, arms.baseline)
    own = [x for arm in both for x in arm.histories if not x.credit]
    own += [SaverAudit(mix=arm.mix).history() for arm in both if arm.mix and not arm.mix.credit]
    trials = stack.trials if stack.mix else evidence.trials_of(*stack.savers)
    return AuditedStack(stack, own[:1] or stack.histories or public_teams(stack.host), trials)


def _lone_arm(result: TokensResult) -> LoneArm:
    failed = failures([result])
    arm = narrowed(result, [x.id for x in result.scenarios if x.id not in failed])
    return LoneArm(
        **_common(arm, [result]),
        mode=arm.mode,
        totals=arm.totals,
        standing=Tokens(arm.standing.input_tokens, arm.standing.output_tokens),
        scenarios={x.id: Tokens(x.input_tokens, x.output_tokens) for x in arm.scenarios},
        repeat_totals=tuple(run.totals.total for run in arm.repeats),
    )


def _common(arm: TokensResult, results: Sequence[TokensResult]) -> dict[str, Any]:
    call_outs: dict[str, Counter[str]] = defaultdict(Counter)
    for result in results:
        for name, attempts in result.call_outs.items():
            call_outs[name] |= Counter(attempts)
    return {
        "token_source": arm.token_source,
        "tokenizer": arm.tokenizer,
        "host": arm.host,
        "host_version": arm.host_version,
        "host_prompt_tokens": arm.host_prompt_tokens,
        "workload": arm.workload.name,
        "derived": arm.workload.derived,
        "commands": arm.workload.commands,
        "varying": {x.id: x.varies for x in arm.scenarios if x.varies},
        "created": arm.created,
        "platform": arm.platform,
        "tare_version": arm.tare_version,
        "savers": dict(sorted(arm.savers.items())),
        "failed": failures(results),
        "call_outs": {name: dict(sorted(x.items())) for name, x in sorted(call_outs.items()) if x},
        "server_costs": next((x.server_costs for x in (arm, *results) if x.server_costs), ()),
    }
