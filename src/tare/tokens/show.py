"""`--show`: what the agent saw in one scenario, on each arm."""

from collections.abc import Iterable, Iterator

from tare.hosts import ToolCall
from tare.tokens.facts import describe
from tare.tokens.outcomes import Arm, ScenarioOutcome
from tare.tokens.scenarios import Scenario
from tare.wording import counted

_STEPS = {
    "saver": "call",
    "follow-up": "follow-up",
    "plain": "plain call",
    "narrow": "narrower call",
}


def seen_in(scenario: Scenario, arms: Iterable[Arm]) -> str:
    lines = [f"{scenario.id}: {scenario.ask}"]
    if scenario.facts:
        lines.append(f"The answer must show {describe(scenario.facts, len(scenario.facts))}.")
    for arm in arms:
        outcome = arm.outcomes[scenario.id]
        tokens = sum(call.call_tokens + call.seen_tokens for call in outcome.calls)
        lines += ["", f"=== {_title(arm, outcome)}: {counted(tokens, 'token')} ==="]
        lines += [*_calls(outcome), *_ending(arm, outcome, bool(scenario.facts))]
    return "\n".join(lines)


def _title(arm: Arm, outcome: ScenarioOutcome) -> str:
    if arm.mode == "baseline":
        return "Without savers"
    if not outcome.saver:
        return "With savers, none of which took it"
    strategy = arm.savers[outcome.saver].strategy
    return f"With {outcome.saver}" + (f", by its best strategy, {strategy}" if strategy else "")


def _calls(outcome: ScenarioOutcome) -> Iterator[str]:
    for call, reply in zip(outcome.calls, outcome.replies, strict=True):
        written = ToolCall(call.tool, call.arguments).written()
        yield f"--- {_STEPS[call.step]}: {written}"
        if call.rewritten:
            yield f"--- which ran as: {call.rewritten}"
        # The margin keeps a tool's text apart from tare's.
        yield from (f"| {line}" for line in reply.splitlines())


def _ending(arm: Arm, outcome: ScenarioOutcome, checked: bool) -> Iterator[str]:
    judgement = outcome.judgement
    if outcome.failure:
        yield f"Failed: {outcome.failure}"
    elif lost := judgement.lost_facts:
        yield f"Lost by {outcome.saver}, and paid for again: {describe(lost, len(lost))}"
    elif judgement.miss:
        yield f"Retried, because of {outcome.saver}: {judgement.reason}"
    elif checked and arm.mode == "stack":
        yield "No fact was lost."
