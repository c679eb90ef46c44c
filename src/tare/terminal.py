"""Printing. Results go to stdout, progress and warnings to stderr, and text stays text."""

import re
import shutil
import sys
import textwrap
from collections.abc import Callable

Progress = Callable[[str], None]

_BAR_COLUMNS = 20
_ESCAPE_SEQUENCE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str) -> str:
    """`text` without anything that a terminal would act on."""
    return _CONTROL.sub("\ufffd", _ESCAPE_SEQUENCE.sub("", text.replace("\r\n", "\n")))


def escaped(text: str) -> str:
    """`text` on one line, with each control character spelt as an escape, so that none is lost."""
    visible = _CONTROL.sub(lambda x: x[0].encode("unicode_escape").decode(), text)
    return visible.replace("\n", "\\n")


def one_line(text: str) -> str:
    return " ".join(plain(text).split())


def wrap(text: str, width: int) -> str:
    # A path or a flag stays in one piece, so that it can be copied.
    return textwrap.fill(plain(text), width, break_long_words=False, break_on_hyphens=False)


class Lasting(str):
    """A progress message that stays on the screen, such as where a file was written."""


class Advance(str):
    """A progress message for a stage of known length, which a terminal shows as a bar."""

    stage: str
    share: float


def advance(stage: str, done: float, total: float) -> Advance:
    share = min(1.0, done / total) if total else 1.0
    text = Advance(f"{stage}: {share:.0%}")
    text.stage, text.share = stage, share
    return text


def say(text: str = "") -> None:
    """Print a line of the result on stdout."""
    emit(plain(text) + "\n")


def emit(document: str) -> None:
    """Print JSON or Markdown on stdout, exactly as it is."""
    clear_progress()
    print(document, end="", flush=True)


class _ProgressLine:
    """Shows progress: on a terminal as one line that is redrawn, and in a pipe as a
    line a stage.
    """

    def __init__(self) -> None:
        self._stage, self._drawn = "", False

    def __call__(self, text: str) -> None:
        stage = text.stage if isinstance(text, Advance) else text
        if sys.stderr.isatty() and not isinstance(text, Lasting):
            bar = ""
            if isinstance(text, Advance):
                bar = f"[{'#' * round(_BAR_COLUMNS * text.share):{_BAR_COLUMNS}}] "
            line = (bar + one_line(text))[: shutil.get_terminal_size().columns - 1]
            print(f"\r\x1b[K{line}", end="", file=sys.stderr, flush=True)
            self._drawn = True
        elif stage != self._stage or isinstance(text, Lasting):
            self.clear()
            print(plain(stage), file=sys.stderr, flush=True)
        self._stage = stage

    def clear(self) -> None:
        if self._drawn:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
        self._drawn = False


progress = _ProgressLine()
clear_progress = progress.clear


def quiet(text: str) -> None:
    """A `Progress` that shows nothing."""


def tell(text: str) -> None:
    """Print a line on stderr that stays on the screen."""
    progress(Lasting(text))


def warn(text: str) -> None:
    line = f"warning: {text}"
    tell(wrap(line, shutil.get_terminal_size().columns) if sys.stderr.isatty() else line)
