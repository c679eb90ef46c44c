"""`tare record`."""

import shlex
import textwrap
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tare.terminal import tell
from tare.wording import counted, listed

if TYPE_CHECKING:
    from tare.replay.record import RecordResult

_SHOWN_PATHS = 5
_WIDTH = 100
_LONGEST_COMMAND = 44
"""The longest command that is repeated in the summary, where it must fit on one line."""


@click.command(context_settings={"allow_interspersed_args": False})
@click.option(
    "--out",
    required=True,
    type=click.Path(path_type=Path),
    metavar="RECORDING",
    help="Write the recording to this file, which must not exist yet.",
)
@click.argument("words", nargs=-1, metavar="-- COMMAND...")
@click.option(
    "--route",
    "routes",
    multiple=True,
    metavar="VARIABLE",
    help="Also record the provider whose address this variable holds. You may repeat it.",
)
@click.option(
    "--redact",
    multiple=True,
    metavar="PATTERN",
    help="Mask what this regular expression matches. You may repeat it.",
)
def command(
    out: Path, routes: tuple[str, ...], redact: tuple[str, ...], words: tuple[str, ...]
) -> int:
    """Run an app unchanged, with your own provider and key, and record what it asks the model.

    The recording holds your prompts, tool results and replies, so only you may read it. Keys in
    headers, in the environment and in credential fields are masked; use --redact for other secrets.
    tare sees only clients that take their address from a variable. The exit status is the
    command's.

    \b
    tare record --out agent.tare -- python app.py
    """
    from tare.replay.record import record

    result = record(words, out=out, routes=routes, redact=redact)
    tell("\n".join(_summary(result, shlex.quote(str(out)), shlex.join(words))))
    return result.status


def _summary(result: "RecordResult", path: str, words: str) -> Iterator[str]:
    """The lines that say what was recorded. They go to stderr, since stdout is the command's."""
    failed = f", of which {result.failed:,} failed" if result.failed else ""
    ended = f" The command ended with status {result.status}." if result.status else ""
    embedded = f", and {result.embeddings:,} for embeddings" if result.embeddings else ""
    tests = f", from {counted(result.tests, 'test')}" if result.tests else ""
    counts = failed + embedded + tests
    yield f"\nRecorded {counted(result.requests, 'request')} to a model{counts}.{ended}"
    others = Counter(result.not_weighed).most_common()
    others.sort(key=lambda other: other[0] not in result.unread)  # what may be billed comes first
    for name, times in others[:_SHOWN_PATHS]:
        yield f"Relayed, but not weighed: {name[:55]} ({counted(times, 'request')})"
    if rest := others[_SHOWN_PATHS:]:
        yield f"Relayed, but not weighed: {counted(len(rest), 'other path')}"
    if result.unread:
        yield "What tare cannot read has no price in an audit, and a change in it fails a replay."
    if result.unseen_keys:
        warning = (
            f"warning: no request came through tare for {listed(result.unseen_keys)}. If the app "
            "calls that provider, those calls are not recorded: let it read the address from a "
            "variable, and name that with --route."
        )
        yield textwrap.fill(warning, _WIDTH)
    yield f"\nTo see where the tokens went:  tare audit {path}"
    price = f"To price a change:             tare replay {path} --"
    fits = len(words) <= _LONGEST_COMMAND and words.isprintable()
    yield f"{price} {words if fits else 'COMMAND'}"
    yield f"\nIt holds your prompts, so take care where you put it: {path}"
