"""The command line. Commands import their job only when they run, so `--help` is quick."""

import gc
import io
import os
import signal
import sys
from importlib import import_module

import click

from tare.errors import TareError, unknown_name
from tare.terminal import tell

# Each question, with an example of each command that answers it, and a note on that example.
_QUESTIONS = {
    "How many tokens does a saver really save?": [
        ("tokens --with rtk", "in this git repository"),
    ],
    "Which agent framework costs least?": [
        ("frameworks --all", "time, memory and tokens"),
    ],
    "What would lower my coding agent's bill?": [
        ("audit", "from its own transcripts"),
    ],
    "Does a change lower a real bill? A trial pays for real runs.": [
        ("tasks --out tasks --test pytest", "from your own commits"),
        ("trial --sample --with rtk --dry-run", "free, with no key"),
    ],
    "Did my change make my agent dearer? Replay really runs its tools again.": [
        ("record --out app.tare -- python app.py", "once, with your provider"),
        ("replay app.tare -- python app.py", "after a change, with no key"),
        ("show app.tare", "its conversations, as text"),
    ],
    "Did my change make my agent slower?": [
        ("compare my-agent@HEAD my-agent", "last commit against now"),
    ],
    "Also": [
        ("run", "try tare on its own samples"),
        ("init adapter my-agent", "or `scenarios`, or `writer`"),
        ("report result.json", "a saved result as Markdown"),
        ("doctor", "what is set up, what is not"),
    ],
}
_COMMANDS = [example.split()[0] for rows in _QUESTIONS.values() for example, _ in rows]


class _Commands(click.Group):
    """Loads each command only when it is needed, from the module of its name."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return _COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in _COMMANDS:
            raise click.UsageError(unknown_name("command", cmd_name, _COMMANDS))
        command: click.Command = import_module(f"tare.cli.{cmd_name}").command
        return command

    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        formatter.write(
            "Usage: tare COMMAND [OPTIONS]    Measure what an AI agent costs to run.\n\n"
        )
        for question, rows in _QUESTIONS.items():
            formatter.write(f"{question}\n")
            for example, note in rows:
                formatter.write(f"  tare {example:<40} # {note}\n")
        formatter.write("\n`tare COMMAND --help` lists its options; `tare --version`, the version.")


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="agent-tare", prog_name="tare")
def tare() -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    """Exit 0 when done, 1 when something measured failed, and 2 on bad usage or input."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Imports and records make many objects and almost no cycles, so collecting seldom saves CPU.
    gc.set_threshold(100_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # reports and JSON are UTF-8 in any locale
    try:
        sys.exit(tare.main(arguments, prog_name="tare", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        tell(error.format_message())
        sys.exit(2)
    except click.ClickException as error:
        _fail(error.format_message(), 2)
    except TareError as error:
        _fail(str(error), error.exit_code)
    except (click.Abort, KeyboardInterrupt):
        _fail("interrupted", 128 + signal.SIGINT)  # as a shell reports that signal
    except BrokenPipeError:
        os._exit(128 + signal.SIGPIPE)
    except OSError as error:
        _fail(": ".join(str(part) for part in (error.filename, error.strerror or error) if part), 1)
    finally:
        gc.freeze()  # so that the exit does not search the heap


def _fail(message: str, exit_code: int) -> None:
    tell(f"tare: {message}")
    sys.exit(exit_code)
