"""From two recordings to their comparison."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from tare.gateway.recording import Recording, read_recording
from tare.gateway.suite import WHOLE_RUN, is_test
from tare.prices import Prices
from tare.replay.billed import BilledRequest, billed_requests
from tare.replay.compare import causes
from tare.replay.compare.causes import usage_of, usd_of
from tare.replay.compare.result import Billed, BilledChange, RecordingComparison
from tare.replay.quoting import opening
from tare.replay.text import settings_of
from tare.wording import counted

ByScope = dict[str, list[BilledRequest]]


def compare_recordings(old: Path, new: Path, prices: Path | None = None) -> RecordingComparison:
    table, recordings = Prices.load(prices), (read_recording(old), read_recording(new))
    before, after = ([*billed_requests(x, table)] for x in recordings)
    old_scopes, new_scopes = _by_scope(before), _by_scope(after)
    changes = {}
    if {*old_scopes} - {WHOLE_RUN} and {*new_scopes} - {WHOLE_RUN}:
        names = sorted({*old_scopes, *new_scopes} - {WHOLE_RUN})
        changes = {x: _change(old_scopes.get(x, []), new_scopes.get(x, [])) for x in names}
    whole = _change(before, after, unpaired={*old_scopes} ^ {*new_scopes} if changes else set())
    return RecordingComparison(
        old_recording=old.name,
        new_recording=new.name,
        old=_billed(before),
        new=_billed(after),
        change_per_cent=whole.change_per_cent,
        causes=whole.causes,
        changed_settings=tuple(_changed_settings(*recordings)),
        tests={name: x for name, x in changes.items() if is_test(name)},
        fixtures={name: x for name, x in changes.items() if not is_test(name)},
        warnings=(*_warnings("old", recordings[0]), *_warnings("new", recordings[1])),
        unpriced=tuple(
            sorted({x.request.model for x in before + after if x.request and not x.rates})
        ),
        prices=table.used(),
    )


def _by_scope(requests: Sequence[BilledRequest]) -> ByScope:
    found = defaultdict(list)
    for request in requests:
        found[request.scope].append(request)
    return dict(found)


def _change(
    old: Sequence[BilledRequest], new: Sequence[BilledRequest], unpaired: set[str] | None = None
) -> BilledChange:
    """Compare two bills. The `unpaired` scopes, which only one side has, are a cause of
    their own.
    """
    before, after = _billed(old) if old else None, _billed(new) if new else None
    if not (before and after and before.cost_usd and after.cost_usd is not None):
        return BilledChange(old=before, new=after)
    unpaired = unpaired or set()
    old_shared, new_shared = ([x for x in side if x.scope not in unpaired] for side in (old, new))
    rest = usd_of(new) - usd_of(new_shared) - usd_of(old) + usd_of(old_shared)
    found = [*causes.costs_by_cause(old_shared, new_shared)]
    found.append(("tests", rest, f"Tests and fixtures that only one run has: {len(unpaired):,}"))
    return BilledChange(
        old=before,
        new=after,
        change_per_cent=round(100 * (after.cost_usd / before.cost_usd - 1), 2) + 0.0,
        causes=causes.as_causes(found, before.cost_usd),
    )


def _billed(requests: Sequence[BilledRequest]) -> Billed:
    known = [x for x in requests if x.request]
    asked = [x for x in known if not x.is_embedding]
    usage, is_priced = usage_of(asked), known and all(x.rates for x in known)
    return Billed(
        requests=len(asked),
        prompt_tokens=usage.context,
        cache_read_tokens=usage.cache_read,
        cache_write_tokens=usage.cache_write,
        output_tokens=usage.output,
        embedded_tokens=usage_of(known).input - usage.input,
        cost_usd=round(usd_of(known), 9) if is_priced else None,
        uncounted=len(requests) - len(known),
        models=dict(Counter(x.request.model for x in known if x.request)),
    )


def _changed_settings(old: Recording, new: Recording) -> Iterator[str]:
    before, after = _settings(old), _settings(new)
    for name in sorted({*before, *after}):
        if before[name] != after[name]:
            was, now = (opening(", ".join(sorted(x[name]))) or "unset" for x in (before, after))
            yield f"{opening(name)}: {was} → {now}"


def _settings(recording: Recording) -> dict[str, set[str]]:
    found = defaultdict(set)
    for exchange in recording.exchanges:
        for name, value in settings_of(exchange.request.prompt):
            found[name].add(value)
    return found


def _warnings(side: str, recording: Recording) -> Iterator[str]:
    if recording.is_cut:
        yield f"The {side} recording was cut short."
    elif recording.failed:
        yield f"In the {side} run, {counted(len(recording.failed), 'test')} failed."
    elif recording.status and not recording.stopped:
        yield f"The {side} run ended with status {recording.status}."
