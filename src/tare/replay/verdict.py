"""The old side against the new."""

from collections.abc import Sequence

from msgspec.structs import replace

from tare.replay import causes, divergence
from tare.replay.counting import Scales
from tare.replay.result import Divergence, ReplayResult, ReplayVerdict
from tare.replay.steps import Step

Runs = Sequence[Sequence[Step]]


def judge(
    old_runs: Runs, new_runs: Runs, signs: Sequence[Divergence], scales: Scales, threshold: float
) -> ReplayResult:
    old, new = scales.count(old_runs), scales.count(new_runs)
    scales.price_the_rest_like({x.model for x in old})
    unpriced = sorted(x for x in {x.model for x in old + new} if not scales.is_priced(x))
    pairs = causes.counterparts(old, new)
    signs = [*signs, *divergence.of_models(causes.model_changes(pairs), unpriced)]
    diverged = ReplayResult(
        verdict="diverged",
        runs=len(new_runs),
        threshold=threshold,
        old=scales.weight(old),
        new=scales.weight(new),
        divergences=divergence.gathered(signs),
        unpriced=tuple(unpriced),
        prices=scales.prices.used(),
        tokenizer=scales.tokenizer.name,
    )
    if signs:
        return diverged
    before, after, cached = scales.cost(old), scales.cost(new), scales.cost_with_caching(new)
    return replace(
        diverged,
        verdict=_verdict(before, after, threshold),
        change_per_cent=_per_cent(after - before, before),
        causes=causes.find(old, new, scales),
        caching_would_save_per_cent=None if cached is None else _per_cent(after - cached, after),
        new_time_in_prompt=causes.new_time_in_prompt(pairs),
    )


def _verdict(before: float, after: float, threshold: float) -> ReplayVerdict:
    margin = before * (threshold + 1e-9)  # sums in another order differ in their last digits
    return "dearer" if after > before + margin else "cheaper" if after < before - margin else "same"


def _per_cent(part: float, whole: float) -> float | None:
    return round(100 * part / whole, 2) + 0.0 if whole else None
