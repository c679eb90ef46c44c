"""The savers' section of an audit's report."""

from collections.abc import Iterator

from tare.audit.result import REPLAYED_SAVER, Amount, AuditResult, Outlook, Replay, SaverOutlook
from tare.reporting import Block, Notes, Paragraph, Table, section
from tare.wording import counted, dollars, per_cent

_REACH = {
    "rewriter": "shell output",
    "sandbox": "shell output, reads, searches, web pages",
    "graph": "reads and searches",
    "router": "MCP listings and results",
}
_INTERPRETATION = (
    "A ceiling is what a saver would save if everything that it can reach vanished.",
    "rtk's estimate assumes that nothing which it dropped was needed. "
    "A history cannot show the retries that a saver causes, nor turns that it spares.",
)


def savers_section(result: AuditResult) -> list[Block]:
    if not (outlook := result.outlook):
        return []
    rows = [
        [
            name,
            _REACH.get(saver.role, saver.role),
            _both(result, saver.ceiling),
            _both(result, saver.standing) if saver.standing else "unknown",
            _net(result, saver),
        ]
        for name, saver in sorted(outlook.savers.items())
    ]
    header = "Saver", "Reaches", "At most", "Always costs", "Net estimate"
    return section(
        "What each saver could do (estimated)",
        Paragraph(f"Together they reach at most {_both(result, outlook.ceiling)}."),
        Table(header, rows, 2, (0, 2, 3, 4), where="both"),
        Notes([*_notes(result, outlook), *_INTERPRETATION]),
    )


def _net(result: AuditResult, saver: SaverOutlook) -> str:
    if not (saver.replay and saver.standing):
        return "-"
    return per_cent(result.share(saver.replay.saved) - result.share(saver.standing))


def _both(result: AuditResult, amount: Amount) -> str:
    size = dollars(amount.cost_usd) if result.priced else f"{amount.tokens:,} tokens"
    return f"{per_cent(result.share(amount))} ({size})"


def _notes(result: AuditResult, outlook: Outlook) -> Iterator[str]:
    for name, saver in sorted(outlook.savers.items()):
        if saver.standing_tokens:
            origin = f" ({saver.replay.origin})" if saver.replay else ""
            tokens = " or ".join(f"{count:,}" for count in saver.standing_tokens)
            yield f"{name} {saver.version}{origin} adds {tokens} o200k tokens to each request."
        if saver.replay:
            yield _coverage(result, saver.replay)
        if saver.reason:
            yield f"{name} could not be started, so only its ceiling is known: {saver.reason}"
        elif name == REPLAYED_SAVER and not saver.replay:
            yield "rtk's replay was switched off, so its ceiling is all shell output."
    for name, count in outlook.already_used.items():
        effect = ", which its figures leave out" if name in outlook.savers else ""
        yield f"{name} was already in use in {counted(count, 'conversation')}{effect}."


def _coverage(result: AuditResult, replay: Replay) -> str:
    parts = replay.replayed, replay.not_replayable, replay.left_alone, replay.unchecked
    tried = sum(part.results for part in parts)
    taken = replay.replayed.results + replay.not_replayable.results
    results = counted(replay.shell_results, "shell result")
    if tried < replay.shell_results:
        results = f"a sample of {tried:,} of {results}"
    if not replay.shell_results:
        return "There is no shell output left for rtk to filter."
    text = f"rtk would have taken {taken:,} of {results}"
    if taken:
        covered = result.share(replay.replayed.carried)
        whole = covered + result.share(replay.not_replayable.carried)
        text += (
            f". Coverage: {replay.replayed.results:,} of those could be replayed, "
            f"{per_cent(100 * covered / (whole or 1))} by cost, and saved "
            f"{_both(result, replay.saved)}; the rest count as no saving"
        )
    unchecked = replay.unchecked.results
    return text + (f". {unchecked:,} could not be checked." if unchecked else ".")
