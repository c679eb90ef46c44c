"""Lists of any length, of which the terminal shows as much as it has room for."""

import textwrap
from collections.abc import Sequence

from tare.reporting import Notes
from tare.reporting.screen import WIDTH


def notes(lines: Sequence[str], room: int, rest: str = "see the report") -> list[Notes]:
    """Gives all the lines to the report, and as many as fit in `room` lines to the screen."""
    shown: list[str] = []
    for index, line in enumerate(lines):
        wrapped = textwrap.wrap(line, WIDTH, max_lines=2, placeholder=" …", break_on_hyphens=False)
        closing_line = 1 if index + 1 < len(lines) else 0
        if shown and len(shown) + len(wrapped) + closing_line > room:
            shown.append(f"And {len(lines) - index:,} more: {rest}.")
            break
        shown += wrapped
    return [Notes(lines), Notes(shown, where="screen")]
