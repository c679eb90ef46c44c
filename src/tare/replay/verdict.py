"""Comparing the cost of a replay's old side with that of its new side."""

from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from tare.replay import causes, divergence
from tare.replay.causes import Counterparts
from tare.replay.field_differences import Difference, IgnoredFields
from tare.replay.pricing import Bill, RequestPricer
from tare.replay.quoting import opening
from tare.replay.result import Divergence, ReplayResult, ReplayVerdict
from tare.replay.steps import Run, Step, content

UNEXPLAINED_READS = 0.2
"""If the provider read this share of the input more from its cache than the simulation does, the
simulation cannot tell what a change would lose."""
_TIER_FIELDS = {"anthropic": "speed", "gemini": "serviceTier"}


def judge(
    old_runs: Sequence[Run],
    new_runs: Sequence[Run],
    divergences: Sequence[Divergence],
    pricer: RequestPricer,
    threshold: float,
    ignored: IgnoredFields,
    explains_cache: Callable[[], bool] = lambda: False,
) -> ReplayResult:
    """Compare the new runs with the old. `divergences` are those that the players saw.

    The runs may be only a part of a recording, and read from the cache what other parts wrote. So
    `explains_cache` says whether the simulated cache explains the recording as a whole.
    """
    old, new = pricer.bill(old_runs), pricer.bill(new_runs)
    pricer.scale_fallback_rates_to({x.model for x in old.requests})
    models = {*(x.model for x in old.requests + new.requests), *old.embedded}
    pairs = causes.counterparts(old.requests, new.requests)
    before, after = pricer.cost(old), pricer.cost(new)
    verdict = _verdict(before, after, threshold)
    text_changed = any(_text_changed(pair) for pair in pairs)

    divergences = [*divergences, *_of_steps(old_runs, new_runs, ignored)]
    divergences += _unpriced(old, new, pairs, pricer, ignored)
    if verdict != "dearer" and not divergences:
        divergences += _of_models(pairs, ignored)
        changed = text_changed or _caching_changed(pairs)
        if changed and (reads := unexplained_reads(old, pricer)) and not explains_cache():
            divergences.append(reads)
    diverged = ReplayResult(
        verdict="diverged",
        runs=len(new_runs),
        threshold=threshold,
        old=pricer.totals(old),
        new=pricer.totals(new),
        divergences=divergence.grouped_by_text(divergences),
        unpriced=tuple(sorted(x for x in models if not pricer.is_priced(x))),
        prices=pricer.prices.used(),
        tokenizer=pricer.tokenizer.name,
        text_changed=text_changed,
        ignored_fields=tuple(sorted(ignored.met)),
    )
    if divergences:
        return diverged
    cached = pricer.cost_with_caching(new)
    return replace(
        diverged,
        verdict=verdict,
        change_per_cent=_per_cent(after - before, before),
        causes=causes.find(old, new, pricer),
        caching_would_save_per_cent=None if cached is None else _per_cent(after - cached, after),
        new_time_in_prompt=causes.new_time_in_prompt(pairs),
    )


def _of_steps(
    old_runs: Sequence[Run], new_runs: Sequence[Run], ignored: IgnoredFields
) -> Iterator[Divergence]:
    for old, new in zip(old_runs, new_runs, strict=True):
        baselines = {step.original.position: step.asked for step in old.steps}
        for step in new.steps:
            recorded = step.original.asked
            baseline = baselines.get(step.original.position, recorded)
            if baseline.betas is None:  # an accepted run keeps no headers
                baseline = baseline._replace(betas=recorded.betas)
            yield from divergence.of_step(step, baseline, ignored)


def _unpriced(
    old: Bill,
    new: Bill,
    pairs: Sequence[Counterparts],
    pricer: RequestPricer,
    ignored: IgnoredFields,
) -> Iterator[Divergence]:
    """The changes that tare could measure, if only it had a price for them."""
    for before, after in causes.model_changes(pairs):
        if unknown := [model for model in (before, after) if not pricer.is_priced(model)]:
            text = f"The model changed from {before} to {after}, and {unknown[0]} has no price"
            yield Divergence("unpriced-model", f"{text}; give one with --prices")
    tiers = {
        (x.model, x.prompt.tier, _TIER_FIELDS.get(x.step.asked.api, "service_tier"))
        for pair in pairs
        for x in pair
        if x.prompt.tier and pair.old.prompt.tier != pair.new.prompt.tier
    }
    for model, tier, field in sorted(tiers):
        if not (pricer.prices.lists_tier(model, tier) or ignored.excuses(field)):
            text = f"The field {field} changed, and {model} has no price in this tier"
            yield Divergence("unpriced-tier", text, opening(tier), field=field)
    for model, tokens in old.embedded.items():
        if new.embedded[model] != tokens and not pricer.is_priced(model):
            text = f"More or fewer texts are embedded, and {model} has no price"
            yield Divergence("unpriced-model", f"{text}; give one with --prices")


def _of_models(pairs: Sequence[Counterparts], ignored: IgnoredFields) -> Iterator[Divergence]:
    """The changes of model, deployment or provider, none of which can pass the gate.

    Another model writes and counts in its own way, so the recorded counts can only show a rise.
    """
    for before, after in causes.model_changes(pairs):
        if not ignored.excuses("model"):
            text = f"The model changed from {before} to {after}, whose replies may cost more"
            yield Divergence("model", text)
    for old, new in ((x.step for x in pair) for pair in pairs):
        recorded = old.original.asked.provider  # an accepted run does not keep it
        changes = [Difference("path", old.asked.path, new.asked.path)]
        if recorded:
            changes.append(Difference("provider", recorded, new.asked.provider))
        for change in changes:
            if change.before != change.after and not ignored.excuses(change.field):
                yield divergence.of_difference(change)


def _text_changed(pair: Counterparts) -> bool:
    old, new = (x.pieces for x in pair)
    return old != new and [*map(content, old)] != [*map(content, new)]


def _caching_changed(pairs: Sequence[Counterparts]) -> bool:
    """Whether the cache marks changed, or which requests share a cache key. Its name is free."""
    keys = {(old.prompt.cache_key, new.prompt.cache_key) for old, new in pairs}
    old_keys, new_keys = {old for old, _ in keys}, {new for _, new in keys}
    if not len(old_keys) == len(new_keys) == len(keys):
        return True
    return any(
        old.prompt.implicit_mark != new.prompt.implicit_mark
        or [x.cache_seconds for x in old.pieces] != [x.cache_seconds for x in new.pieces]
        for old, new in pairs
    )


def unexplained_reads(old: Bill, pricer: RequestPricer) -> Divergence | None:
    """A divergence, if the provider read far more from its cache than the simulation does.

    The first request is left out, since half of real recordings start with a warm cache.
    """
    originals = {x.place.exchange: x.step.original for x in old.requests}.values()
    recorded = pricer.bill([Run([Step(x.asked, x) for x in originals], {})]).requests
    excess = sum(
        reply.usage.cache_read - request.usage.cache_read
        for request in recorded[1:]
        if (reply := request.step.original.reply) and reply.usage
    )
    if excess <= UNEXPLAINED_READS * sum(request.usage.context for request in recorded):
        return None
    text = (
        f"The prompt changed, and tare cannot tell what that does to the cache: the provider read "
        f"{excess:,} tokens more from it than tare's rules explain"
    )
    return Divergence("unknown-cache", text)


def _verdict(before: float, after: float, threshold: float) -> ReplayVerdict:
    margin = before * (threshold + 1e-9)  # sums in another order differ in their last digits
    if after > before + margin:
        return "dearer"
    return "cheaper" if after < before - margin else "same"


def _per_cent(part: float, whole: float) -> float | None:
    return round(100 * part / whole, 2) + 0.0 if whole else None
