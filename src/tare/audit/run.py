"""The audit, from paths to a result."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from datetime import date
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from tare.errors import InputError
from tare.histories import discovery
from tare.histories.copies import mark_copies
from tare.histories.narrowing import narrow
from tare.histories.parallel import in_background, usable_cores
from tare.histories.reading import reading
from tare.histories.resuming import link_resumed
from tare.histories.transcript import RECORDING, WHOLE_FILE, Detail, Skipped, Transcript
from tare.terminal import Progress, quiet
from tare.whatifs import parse_choices

if TYPE_CHECKING:
    from tare.audit.result import AuditResult

MIN_FORKED_REQUESTS = 2000
"""With fewer requests, another process takes longer to start than it saves."""


def audit(
    paths: Sequence[str | Path] = (),
    *,
    since: date | None = None,
    until: date | None = None,
    project: str | None = None,
    totals_only: bool = False,
    replay: bool = True,
    savers: Sequence[str | Path] = (),
    sample_factor: int = 1,
    what_ifs: Sequence[str] = (),
    plan: bool = True,
    prices: str | Path | None = None,
    progress: Progress = quiet,
    warn: Progress = quiet,
    on_plan: Callable[["AuditResult"], object] = lambda _: None,
) -> "AuditResult":
    """Audit the transcripts at `paths`, or else those in each coding agent's usual folder.

    `savers` are names or paths, judged each alone and as one stack; without them, the default ones
    are. `sample_factor` multiplies the number of results that each is tried on.
    `what_ifs`, such as "compact-at=150k", are priced together in place of tare's own plan.
    `on_plan` gets the result as it stands before the savers are replayed, if they are.
    `warn` hears of skipped lines with their whole path; the result keeps only the file's name.
    """
    if totals_only and savers:
        raise InputError("--totals judges no saver; leave out --totals or --with")
    if what_ifs and (totals_only or not plan):
        raise InputError("--what-if needs the plan; leave out --totals and --no-plan")
    choices = parse_choices(what_ifs)
    if sample_factor < 1:
        raise InputError(f"--sample-factor must be 1 or more, not {sample_factor}")
    named = [Path(path) for path in paths]
    found = discovery.find(named or discovery.usual_places())
    with reading(
        found.sizes, Detail.USAGE if totals_only else Detail.SIZES, progress
    ) as transcripts:
        # Imported here, these take no time from the reading, and the totals need not all of them.
        from tare.audit.totals import totals
        from tare.prices import Prices

        table = Prices.load(prices)
        if not totals_only:
            from tare.audit.actions.advice import with_advice
            from tare.audit.plan.planning import PlanFindings, check_choices, make_plan, with_plan
            from tare.audit.savers import with_savers
            from tare.savers import select

            chosen = select(savers)
            # A table of its own keeps the prices of models that were only tried out of the result.
            plan_prices = deepcopy(table)
            check_choices(choices, plan_prices)
    transcripts = [
        x
        for x in transcripts
        if x.host or Path(x.path) in named or not _is_clutter(x.path, found.sizes[x.path])
    ]
    if skipped := _skipped(transcripts, found, named):
        warn(str(skipped))
    everything = [conversation for x in transcripts for conversation in x.conversations]
    mark_copies(everything)
    link_resumed(everything)
    conversations = narrow(everything, since, until, project)
    result = totals(transcripts, conversations, table, skipped)
    for model in table.unused():
        warn(f"{prices}: no request used the model {model!r}; check its name")
    history = replace(
        result.history,
        compactions=None if totals_only else result.history.compactions,
        since=since and since.isoformat(),
        until=until and until.isoformat(),
        project=project and Path(project).absolute().name,
    )
    result = replace(result, history=history)
    if totals_only or not any(x.requests for x in conversations):
        return result
    fork = result.totals.requests >= MIN_FORKED_REQUESTS and usable_cores() > 1

    def find_plan() -> PlanFindings:
        return (
            make_plan(result, conversations, plan_prices.rates, choices) if plan else PlanFindings()
        )

    with (
        in_background(
            lambda: with_advice(result, conversations, table), type(result), fork=fork
        ) as advice,
        in_background(find_plan, PlanFindings, fork=fork and plan) as planned,
    ):
        # The replay takes longest, so the plan comes before it. Otherwise all three run at once.
        finished_plan = cache(lambda: with_plan(advice(), planned()))
        if replay:
            on_plan(finished_plan())
        judged = with_savers(
            result,
            conversations,
            chosen,
            table.rates,
            with_replay=replay,
            sample_factor=sample_factor,
            asked_for=bool(savers),
            progress=progress,
        )
        advised = finished_plan()
    return replace(
        judged,
        plan=advised.plan,
        what_ifs=advised.what_ifs,
        windows=advised.windows,
        actions=advised.actions,
        fixed_prompt=advised.fixed_prompt,
        spending=advised.spending,
        observed=advised.observed,
        prices=advised.prices,
    )


def _is_clutter(path: str, size: int) -> bool:
    """Whether a file that no agent recognised is plainly no history, and so not worth a word."""
    return not size or discovery.is_companion(path)


def _skipped(
    transcripts: Sequence[Transcript], found: discovery.Found, named: Sequence[Path]
) -> Skipped | None:
    """Sums up what could not be read. Raises `InputError` if that is everything."""
    faults = [x.skipped for x in transcripts if x.skipped] + found.skipped
    faults += [
        Skipped(1, x.path, WHOLE_FILE, "not a transcript")
        for x in transcripts
        if not (x.host or x.skipped) and Path(x.path) in named
    ]
    if not any(x.conversations or x.uncounted for x in transcripts):
        if unread := next((x.skipped for x in transcripts if x.host == RECORDING), None):
            raise InputError(f"{unread.file}: {unread.cause}")
        looked = ", ".join(map(str, named or discovery.usual_folders()))
        cause = f" ({faults[0].place})" if faults else ""
        raise InputError(f"no transcripts that tare can read in {looked}{cause}; name their folder")
    return replace(faults[0], lines=sum(x.lines for x in faults)) if faults else None
