"""From what was played to the verdicts: one for each scope, and one for the whole run."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from tare.gateway.suite import WHOLE_RUN, is_test
from tare.replay.field_differences import IgnoredFields
from tare.replay.playback import Playback, PlayedVisit
from tare.replay.result import Divergence, ReplayResult, ScopeVerdict
from tare.replay.scopes import RecordedScopes
from tare.replay.steps import Run, join_runs
from tare.replay.verdict import judge

OUTSIDE_PYTEST = "<outside pytest>"
"""What a suite's result calls `WHOLE_RUN`."""
UNRECORDED = "A test or fixture that has no recording made a request"


class VisitSides(NamedTuple):
    """The old and the new side of one visit to a scope."""

    played: PlayedVisit
    old: Run
    new: Run
    divergences: list[Divergence]


ByScope = dict[str, list[VisitSides]]


def sides_of(playback: Playback, run_number: int) -> ByScope:
    """Both sides of each scope that ran. A visit with no request counts only if none made one."""
    visits: dict[str, list[PlayedVisit]] = defaultdict(list)
    for played in playback.played.values():
        visits[played.scope.name].append(played)
    found, is_suite = {}, playback.scopes.is_suite
    for name, all_played in visits.items():
        scope = all_played[0].scope
        counted = [x for x in all_played if x.player.was_asked]
        if not (counted or scope.may_run_in_part) and (scope.is_recorded or not is_suite):
            counted = [x for x in all_played if x.visit.outcome != "skipped"][:1]
        if counted:
            found[name] = [_sides(played, run_number, is_suite) for played in counted]
    return found


def _sides(played: PlayedVisit, run_number: int, is_suite: bool) -> VisitSides:
    scope, player = played.scope, played.player
    old, new = scope.old_run(run_number, player.recorded_run), player.run
    if played.is_recorded_anew or scope.may_run_in_part:
        used = {step.original.position for step in new.steps}
        embedded = {model: min(x, new.embedded.get(model, 0)) for model, x in old.embedded.items()}
        steps = [step for step in old.steps if step.original.position in used]
        old = Run(steps, new.embedded if played.is_recorded_anew else embedded)
    return VisitSides(played, old, new, [*_divergences_in(played, is_suite)])


def _divergences_in(played: PlayedVisit, is_suite: bool) -> Iterator[Divergence]:
    scope = played.scope
    if played.not_saved:
        yield played.not_saved
    elif played.is_recorded_anew:
        return
    elif is_suite and not scope.is_recorded:
        yield Divergence("no-match", UNRECORDED)
    elif is_suite or played.player.was_asked:
        divergences = played.player.divergences()
        yield from (
            x for x in divergences if not (scope.may_run_in_part and x.id == "unused-reply")
        )
        if has_failed(played) and not scope.failed:
            yield Divergence("exit-status", "A test or fixture fails, and did not when recorded")


def has_failed(played: PlayedVisit) -> bool:
    """Whether a test or fixture failed. A test with no outcome took its process down."""
    outcome = played.visit.outcome
    return outcome == "failed" or (is_test(played.scope.name) and not outcome)


def judge_all(
    runs: Sequence[ByScope],
    divergences: Sequence[Divergence],
    scopes: RecordedScopes,
    threshold: float,
    ignored: IgnoredFields,
) -> ReplayResult:
    """Judge each scope and the whole run. `divergences` are those that belong to no one scope."""

    def judged(old: list[Run], new: list[Run], seen: Sequence[Divergence]) -> ReplayResult:
        return judge(old, new, seen, scopes.pricer, threshold, ignored, scopes.explains_cache)

    by_scope: ByScope = defaultdict(list)
    for run in runs:
        for name, visits in run.items():
            by_scope[name] += visits
    verdicts = {}
    for name, visits in by_scope.items() if scopes.is_suite else ():
        seen = [each for x in visits for each in x.divergences]
        alone = judged([x.old for x in visits], [x.new for x in visits], seen)
        verdicts[name if name != WHOLE_RUN else OUTSIDE_PYTEST] = _scope_verdict(alone, visits)

    # A fixture counts once in the whole, or the number of xdist's workers would move the cost.
    old = [join_runs(visits[0].old for visits in run.values()) for run in runs]
    new = [join_runs(visits[0].new for visits in run.values()) for run in runs]
    seen = [each for visits in by_scope.values() for x in visits for each in x.divergences]
    whole = judged(old, new, [*seen, *divergences])
    if whole.verdict != "diverged" and (
        unknown := [each for x in verdicts.values() for each in x.divergences]
    ):
        whole = judged(old, new, unknown)
    return replace(
        whole,
        tests={name: x for name, x in verdicts.items() if is_test(name)},
        fixtures={name: x for name, x in verdicts.items() if not is_test(name)},
        flagged=_flagged(verdicts),
        against_accepted=any(visits[0].played.scope.accepted for visits in by_scope.values()),
    )


def _scope_verdict(result: ReplayResult, visits: Sequence[VisitSides]) -> ScopeVerdict:
    return ScopeVerdict(
        verdict=result.verdict,
        change_per_cent=result.change_per_cent,
        old_cost_usd=result.old.cost_usd,
        new_cost_usd=None if result.verdict == "diverged" else result.new.cost_usd,
        causes=result.causes,
        divergences=result.divergences,
        failed=any(has_failed(x.played) for x in visits),
        recorded=any(x.played.is_recorded_anew for x in visits),
    )


def _flagged(verdicts: dict[str, ScopeVerdict]) -> tuple[str, ...]:
    def rank(name: str) -> tuple[bool, float, str]:
        found = verdicts[name]
        return found.verdict == "diverged", -(found.change_per_cent or 0), name

    names = (name for name, x in verdicts.items() if x.verdict in ("dearer", "diverged"))
    return tuple(sorted(names, key=rank))
