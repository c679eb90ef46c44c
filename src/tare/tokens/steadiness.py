"""A baseline that later arms cannot beat by finding its work done, as after `make`."""

from collections.abc import Iterable
from dataclasses import replace

from tare.tokens.agent import ScriptedAgent
from tare.tokens.outcomes import ScenarioOutcome
from tare.tokens.scenarios import Scenario

# Times and process ids change a few tokens of any output.
_SLACK_TOKENS, _SLACK_SHARE = 5, 0.02


def steady_baseline(
    agent: ScriptedAgent, trial: Iterable[Scenario], scenarios: Iterable[Scenario]
) -> dict[str, ScenarioOutcome]:
    """Runs all scenarios once, uncounted, and then each twice in a row, as a retry would."""
    # A read changes nothing, and a real host shortens a second one.
    first = {x.id: agent.without_savers(x) for x in trial if not x.read}
    return {
        x.id: _steady(agent, x, first[x.id]) if x.id in first else agent.without_savers(x)
        for x in scenarios
    }


def _steady(agent: ScriptedAgent, scenario: Scenario, first: ScenarioOutcome) -> ScenarioOutcome:
    if first.timed_out:
        return first
    second = agent.without_savers(scenario)
    if second.failure:
        return second if first.failure else replace(first, varies="always")
    if _differ(second, agent.without_savers(scenario)):
        return replace(second, varies="always")
    return replace(second, varies="settled") if _differ(first, second) else second


def _differ(one: ScenarioOutcome, other: ScenarioOutcome) -> bool:
    if bool(one.failure) != bool(other.failure) or len(one.calls) != len(other.calls):
        return True
    return any(
        x.exit_code != y.exit_code
        or abs(x.seen_tokens - y.seen_tokens) > _SLACK_TOKENS + _SLACK_SHARE * x.seen_tokens
        for x, y in zip(one.calls, other.calls, strict=True)
    )
