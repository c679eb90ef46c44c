"""Telling result files apart, and putting them on the same scenarios."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from tare.errors import InputError
from tare.tokens.result import ScenarioResult, Tokens, TokensResult, require_alike


@dataclass(frozen=True)
class Arms:
    """The results of a report, each cut down to the scenarios that failed on no arm."""

    baseline: TokensResult
    stack: TokensResult
    others: tuple[TokensResult, ...]
    """The further stacks that were tried."""


def arrange(results: Sequence[TokensResult]) -> Arms:
    """Sorts results into the baseline, the stack with the most savers, and the others."""
    baselines = [result for result in results if result.mode == "baseline"]
    stacks = [result for result in results if result.mode == "stack"]
    if len(baselines) != 1:
        raise InputError(
            f"a token report needs one baseline result, and these files hold {len(baselines)}"
        )
    stacks.sort(key=lambda x: (x.ablation is not None, -len(x.savers), sorted(x.savers)))
    seen = set()
    for stack in stacks:
        require_alike(baselines[0], stack)
        if stack.ablation and not all(_same_run(stack, x) for x in (baselines[0], stacks[0])):
            raise InputError(
                f"{stack.ablation}.json is left from another run than the baseline and the stack; "
                "leave the only-* and without-* files out, or run again with --ablate"
            )
        if (identity := (stack.ablation, frozenset(stack.savers))) in seen:
            raise InputError(
                f"two of these files hold the same stack ({', '.join(stack.savers)}); name one, "
                "or set them against each other with `tare compare`"
            )
        seen.add(identity)
    failed = failures(results)
    kept = [scenario.id for scenario in baselines[0].scenarios if scenario.id not in failed]
    baseline, stack, *others = (
        narrowed(x, kept) for x in with_varying_from_baseline([*baselines, *stacks])
    )
    return Arms(baseline, stack, tuple(others))


def _same_run(ablation: TokensResult, other: TokensResult) -> bool:
    """Whether two arms are of one run. Release 0.1.0 had no id, but made ablations last."""
    if ablation.run_id or other.run_id or other.ablation:
        return ablation.run_id == other.run_id
    return ablation.created >= other.created


def with_varying_from_baseline(arms: Sequence[TokensResult]) -> list[TokensResult]:
    """Gives every arm the first one's figures for a scenario whose output always varies."""
    varying = {x.id for arm in arms for x in arm.scenarios if x.varies == "always"}
    held = {x.id: replace(x, varies="always") for x in arms[0].scenarios if x.id in varying}
    return [replace(arm, scenarios=tuple(held.get(x.id, x) for x in arm.scenarios)) for arm in arms]


def failures(results: Sequence[TokensResult]) -> dict[str, str]:
    """Why each scenario failed, in the baseline's words where it failed there."""
    reasons: dict[str, str] = {}
    for result in sorted(results, key=lambda x: (x.mode, x.ablation or "")):
        for scenario in result.scenarios:
            if scenario.status == "failed":
                reasons.setdefault(scenario.id, scenario.reason or "no reason was recorded")
    return reasons


def narrowed(result: TokensResult, ids: Sequence[str]) -> TokensResult:
    """Gives the result with only these scenarios, and with its totals summed again."""
    by_id = {scenario.id: scenario for scenario in result.scenarios}
    scenarios = tuple(by_id[name] for name in ids)
    parts: tuple[Tokens, ...] = (result.standing, *scenarios)
    totals = Tokens(sum(x.input_tokens for x in parts), sum(x.output_tokens for x in parts))
    return replace(result, scenarios=scenarios, totals=totals)


def working_savers(result: TokensResult) -> tuple[str, ...]:
    return tuple(sorted(name for name, saver in result.savers.items() if saver.status == "ok"))


def pairs(
    baseline: TokensResult, stack: TokensResult
) -> list[tuple[ScenarioResult, ScenarioResult]]:
    return list(zip(baseline.scenarios, stack.scenarios, strict=True))


def leaving_each_out(result: TokensResult) -> dict[str, int]:
    """The total without each scenario, and without the look-ups that no other needs."""
    users = defaultdict(set)
    for scenario in result.scenarios:
        for call in scenario.calls:
            users[call.tool].add(scenario.id)
    totals = {scenario.id: result.totals.total - scenario.total for scenario in result.scenarios}
    for item in result.standing.items:
        if item.scenario in totals and users[item.name] == {item.scenario}:
            totals[item.scenario] -= item.input_tokens + item.output_tokens
    return totals
