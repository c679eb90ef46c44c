"""The audit, from paths to a result."""

from collections import Counter
from collections.abc import Sequence
from datetime import date
from pathlib import Path

from msgspec.structs import replace

from tare.audit import billing, discovery
from tare.audit.copies import mark_copies
from tare.audit.narrowing import narrow
from tare.audit.reading import read_all
from tare.audit.result import AuditResult, History
from tare.audit.transcript import RECORDING, Detail, Skipped, Transcript
from tare.conversation import Conversation, Request, requests_of
from tare.errors import InputError
from tare.prices import Prices, snapshot_version
from tare.terminal import Progress, quiet


def audit(
    paths: Sequence[str | Path] = (),
    *,
    since: date | None = None,
    until: date | None = None,
    project: str | None = None,
    totals_only: bool = False,
    replay: bool = True,
    savers: Sequence[str | Path] = (),
    prices: str | Path | None = None,
    progress: Progress = quiet,
    warn: Progress = quiet,
) -> AuditResult:
    """Audit the transcripts at `paths`, or else those in Claude Code's and Codex's usual folders.

    `savers` are names or paths, each judged alone; without them, the default ones are.
    `warn` hears of skipped lines with their whole path; the result keeps only the file's name.
    """
    table = Prices.load(prices)
    if totals_only and savers:
        raise InputError("--totals judges no saver; leave out --totals or --with")
    if not totals_only:
        from tare.savers import select  # totals must not wait for this import

        chosen = select(savers)
    detail = Detail.USAGE if totals_only else Detail.SIZES
    transcripts, skipped = _read([Path(path) for path in paths], detail, progress)
    if skipped:
        warn(str(skipped))
    everything = [conversation for x in transcripts for conversation in x.conversations]
    mark_copies(everything)
    conversations = narrow(everything, since, until, project)
    billed = [request for request in requests_of(conversations) if request.billed]
    models, totals = billing.paid_by_model(billed, table.rates)
    result = AuditResult(
        totals=totals,
        models=models,
        shortfall=billing.shortfall(transcripts, conversations, table.rates),
        prices=table.used(),
        prices_version=snapshot_version(),
        history=replace(
            _describe(transcripts, conversations, billed),
            compactions=None if totals_only else sum(x.compacted for x in billed),
            since=since and since.isoformat(),
            until=until and until.isoformat(),
            project=project and Path(project).absolute().name,
            skipped=skipped and replace(skipped, file=_printable(Path(skipped.file).name)),
        ),
    )
    if totals_only or not billed:
        return result
    from tare.audit.actions.advice import with_advice  # totals must not wait for these
    from tare.audit.outlook import weigh

    result = with_advice(result, conversations, table)
    return weigh(result, conversations, chosen, table.rates, with_replay=replay, progress=progress)


def _read(
    paths: Sequence[Path], detail: Detail, progress: Progress
) -> tuple[list[Transcript], Skipped | None]:
    places = paths or discovery.usual_folders()
    found = discovery.find(paths or [folder for folder in places if folder.is_dir()])
    transcripts = read_all(found.sizes, detail=detail, progress=progress)
    faults = [x.skipped for x in transcripts if x.skipped] + found.skipped
    named = set(map(str, paths))
    faults += [
        Skipped(1, x.path, 1, "not a transcript")
        for x in transcripts
        if x.path in named and not (x.host or x.skipped)
    ]
    if not any(x.conversations or x.uncounted for x in transcripts):
        if unread := next((x.skipped for x in transcripts if x.host == RECORDING), None):
            raise InputError(f"{unread.file}: {unread.cause}")
        looked = ", ".join(map(str, places))
        cause = f" ({faults[0].place})" if faults else ""
        raise InputError(
            f"no Claude Code or Codex transcripts in {looked}{cause}; name their folder"
        )
    return transcripts, replace(faults[0], lines=sum(x.lines for x in faults)) if faults else None


def _describe(
    transcripts: Sequence[Transcript],
    conversations: Sequence[Conversation],
    billed: Sequence[Request],
) -> History:
    times = [request.time for request in billed if request.time]
    return History(
        transcripts=dict(sorted(Counter(x.host for x in transcripts if x.host).items())),
        other_files=sum(x.host is None for x in transcripts),
        other_rows=sum(x.other_rows for x in transcripts),
        conversations=len(conversations),
        subagents=sum(x.subagent for x in conversations),
        first_day=min(times).astimezone().date().isoformat() if times else None,
        last_day=max(times).astimezone().date().isoformat() if times else None,
    )


def _printable(name: str) -> str:
    return name.encode(errors="replace").decode()
