"""`tare compare` on two token results: did the saving shrink, or was an answer newly lost?"""

from pathlib import Path

import msgspec

from tare.errors import InputError
from tare.results import ResultFile, read_result
from tare.tokens.facts import Fact
from tare.tokens.findings.arms import failures, narrowed, with_varying_from_baseline
from tare.tokens.findings.saving import percent
from tare.tokens.result import ScenarioResult, TokensResult, require_alike


class GateSide(msgspec.Struct, frozen=True):
    """One run, over the scenarios that failed in neither."""

    tokens: int
    baseline_tokens: int | None
    """None unless both runs have their `baseline.json` beside them."""
    saved_percent: float | None
    savers: dict[str, str | None]
    """The versions of those that ran."""


class TokenGate(ResultFile, frozen=True, kw_only=True, tag="tokens-comparison"):
    """The comparison of two token runs, and whether the newer one fails the gate."""

    old: GateSide
    new: GateSide
    token_source: str
    threshold_percent: float
    worse_by: float
    """Points of saving given up; without baselines, per cent more tokens."""
    newly_lost: dict[str, tuple[Fact, ...]]
    newly_failed: dict[str, str]
    tripped: bool
    scenarios: int | None = None
    """How many failed in neither run, and so were compared. Release 0.1.0 did not say."""


def compare(old_path: Path, new_path: Path, threshold: float = 0.05) -> TokenGate:
    """Compares two runs, each an arm's file or a folder with a `stack.json`. Trees may differ."""
    files = [path / "stack.json" if path.is_dir() else path for path in (old_path, new_path)]
    old, new = arms = [read_result(file, TokensResult) for file in files]
    if difference := _difference(old, new):
        raise InputError(
            f"{files[0]} and {files[1]} cannot be compared: they differ in {difference}"
        )
    found = [_baseline_of(arm, file) for arm, file in zip(arms, files, strict=True)]
    baselines = [x for x in found if x] if all(found) else []
    failed = failures([*arms, *baselines])
    ids = [scenario.id for scenario in new.scenarios if scenario.id not in failed]
    before, after = (
        _side(arm, baselines[index] if baselines else None, ids) for index, arm in enumerate(arms)
    )
    if before.saved_percent is not None and after.saved_percent is not None:
        worse_by = round(before.saved_percent - after.saved_percent, 2)
    else:
        worse_by = percent(after.tokens - before.tokens, before.tokens)
    pairs = zip(narrowed(old, ids).scenarios, narrowed(new, ids).scenarios, strict=True)
    lost = {now.id: facts for then, now in pairs if (facts := _newly_lost(then, now))}
    known = failures([old])
    newly_failed = {key: reason for key, reason in failures([new]).items() if key not in known}
    limit = round(100 * threshold, 6)
    return TokenGate(
        old=before,
        new=after,
        token_source=new.token_source,
        threshold_percent=limit,
        worse_by=worse_by,
        newly_lost=lost,
        newly_failed=newly_failed,
        tripped=worse_by > limit or bool(lost or newly_failed) or not ids,
        scenarios=len(ids),
    )


def _difference(old: TokensResult, new: TokensResult) -> str | None:
    for name in ("mode", "host", "tokenizer"):
        if (one := getattr(old, name)) != (other := getattr(new, name)):
            return f"{name} ({one} and {other})"
    # Facts may follow the tree, so a scenario is what it asks and does.
    before, after = ({(x.id, x.ask, x.action) for x in arm.scenarios} for arm in (old, new))
    changed = sorted({key for key, _, _ in before ^ after})
    return f"scenarios ({', '.join(changed[:5])})" if changed else None


def _baseline_of(arm: TokensResult, file: Path) -> TokensResult | None:
    beside = file.with_name("baseline.json")
    if arm.mode != "stack" or not beside.is_file():
        return None
    baseline = read_result(beside, TokensResult)
    try:
        require_alike(baseline, arm)
    except InputError:  # it belongs to another run
        return None
    return baseline if baseline.mode == "baseline" else None


def _side(arm: TokensResult, baseline: TokensResult | None, ids: list[str]) -> GateSide:
    if baseline:
        baseline, arm = with_varying_from_baseline([baseline, arm])
    tokens = narrowed(arm, ids).totals.total
    savers = {name: saver.version for name, saver in arm.savers.items() if saver.status == "ok"}
    if baseline is None:
        return GateSide(tokens, None, None, savers)
    plain = narrowed(baseline, ids).totals.total
    return GateSide(tokens, plain, percent(plain - tokens, plain), savers)


def _newly_lost(old: ScenarioResult, new: ScenarioResult) -> tuple[Fact, ...]:
    """Gives the facts that only the new run lost.

    A fact that only the new tree has is no news where the saver lost facts already.
    """
    fresh = [fact for fact in new.lost_facts if fact not in old.lost_facts]
    return tuple(fact for fact in fresh if fact in old.facts or not old.lost_facts)
