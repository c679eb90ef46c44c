"""`tare show`."""

from pathlib import Path

import click

from tare.cli import options
from tare.terminal import emit


@click.command()
@click.argument("recording", type=options.PATH)
def command(recording: Path) -> None:
    """Print a recording's conversations as plain text, which is the same from run to run.

    These two lines make `git diff` show recordings that way:

    \b
      echo '*.tare diff=tare' >> .gitattributes
      git config diff.tare.textconv 'tare show'
    """
    from tare.replay.text import recording_as_text

    emit(recording_as_text(recording))
