"""What was paid, and the history that it was paid in."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from tare.audit import billing
from tare.audit.result import AuditResult, HistorySummary
from tare.conversation import Conversation, requests_of
from tare.histories.transcript import Skipped, Transcript
from tare.prices import Prices, snapshot_version


def totals(
    transcripts: Sequence[Transcript],
    conversations: Sequence[Conversation],
    prices: Prices,
    skipped: Skipped | None,
) -> AuditResult:
    """Makes the result's first part. `conversations` are only those that were asked about."""
    billed = [request for request in requests_of(conversations) if request.billed]
    models, paid = billing.totals_by_model(billed, prices.rates)
    times = [request.time for request in billed if request.time]
    history = HistorySummary(
        transcripts=dict(sorted(Counter(x.host for x in transcripts if x.host).items())),
        other_files=sum(x.host is None and not x.skipped for x in transcripts),
        not_recorded=dict(Counter(sorted(x.unrecorded.value for x in billed if x.unrecorded))),
        other_rows=sum(x.other_rows for x in transcripts),
        conversations=len(conversations),
        subagents=sum(x.subagent for x in conversations),
        compactions=sum(x.compacted for x in billed),
        first_day=min(times).astimezone().date().isoformat() if times else None,
        last_day=max(times).astimezone().date().isoformat() if times else None,
        oldest_days=_oldest_days(transcripts),
        skipped=skipped and replace(skipped, file=_printable(Path(skipped.file).name)),
    )
    return AuditResult(
        totals=paid,
        models=models,
        history=history,
        shortfall=billing.shortfall(transcripts, conversations, prices),
        prices=prices.used(),
        prices_version=snapshot_version(),
    )


def _oldest_days(transcripts: Sequence[Transcript]) -> dict[str, str]:
    days: dict[str, str] = {}
    for transcript in transcripts:
        ends = [x.requests[-1].time for x in transcript.conversations if x.requests]
        if transcript.host and (end := max(filter(None, ends), default=None)):
            day = end.astimezone().date().isoformat()
            days[transcript.host] = min(day, days.get(transcript.host, day))
    return dict(sorted(days.items()))


def _printable(name: str) -> str:
    return name.encode(errors="replace").decode()
