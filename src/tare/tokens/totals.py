"""Adding up an arm's calls: each token once, and no failed scenario in any total."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from tare.hosts import StandingCost
from tare.tokens.agent import plain_call
from tare.tokens.outcomes import Arm, ScenarioOutcome
from tare.tokens.result import Repeat, ScenarioResult, Standing, Tokens
from tare.tokens.scenarios import Scenario


@dataclass(frozen=True)
class ArmTokens:
    """One arm's tokens: its standing cost, and each scenario's."""

    standing: Standing
    scenarios: tuple[ScenarioResult, ...]

    @property
    def totals(self) -> Tokens:
        return _sum([self.standing, *self.scenarios])

    def as_repeat(self) -> Repeat:
        return Repeat(self.totals, {x.id: x.total for x in self.scenarios if x.status != "failed"})


def failures(arms: Iterable[Arm]) -> dict[str, str]:
    """Why each scenario failed. One that fails on any arm, in any repeat, leaves them all."""
    reasons: dict[str, str] = {}
    for arm in arms:
        for key, outcome in arm.outcomes.items():
            if outcome.failure:
                where = "" if arm.mode == "baseline" else "on the stack arm only, "
                reasons.setdefault(key, where + outcome.failure)
    return reasons


def count_arm(
    arm: Arm, scenarios: Sequence[Scenario], asks: Mapping[str, int], failed: Mapping[str, str]
) -> ArmTokens:
    """Counts an arm's tokens. A tool's look-up is charged once, to the standing cost."""
    lookups: dict[str, StandingCost] = {}
    results = []
    for scenario in scenarios:
        outcome = arm.outcomes[scenario.id]
        entry = _entry(scenario, outcome)
        if scenario.id in failed:
            results.append(replace(entry, status="failed", reason=failed[scenario.id]))
            continue
        results.append(_with_tokens(entry, outcome, asks[scenario.id]))
        for lookup in outcome.lookups:
            lookups.setdefault(lookup.name, replace(lookup, scenario=scenario.id))
    items = (*arm.loaded, *lookups.values())
    total = _sum(items)
    return ArmTokens(Standing(total.input_tokens, total.output_tokens, items), tuple(results))


def _entry(scenario: Scenario, outcome: ScenarioOutcome) -> ScenarioResult:
    return ScenarioResult(
        id=scenario.id,
        status="ok",
        calls=tuple(outcome.calls),
        ask=scenario.ask,
        action=scenario.run or plain_call(scenario).written(),
        facts=scenario.facts,
        varies=outcome.varies,
    )


def _with_tokens(
    entry: ScenarioResult, outcome: ScenarioOutcome, ask_tokens: int
) -> ScenarioResult:
    judgement = outcome.judgement
    return replace(
        entry,
        status="recovered" if judgement.miss else "ok",
        ask_tokens=ask_tokens,
        input_tokens=ask_tokens + sum(call.seen_tokens for call in outcome.calls),
        output_tokens=sum(call.call_tokens for call in outcome.calls),
        saver=outcome.saver,
        miss=judgement.miss,
        lost_facts=judgement.lost_facts,
        exit_status=judgement.exit_status,
        misleading=judgement.misleading,
        reason=judgement.reason,
    )


def _sum(parts: Sequence[Tokens | StandingCost]) -> Tokens:
    return Tokens(sum(x.input_tokens for x in parts), sum(x.output_tokens for x in parts))
