"""Blocks for the terminal: at most 100 columns, and no charts."""

import io
import shutil
import sys
import textwrap

from tare import terminal
from tare.reporting.blocks import Block, Layout, Listing, Notes, Paragraph, Table
from tare.terminal import plain

WIDTH = 100


def show(layout: Layout) -> None:
    width = min(WIDTH, shutil.get_terminal_size().columns) if sys.stdout.isatty() else WIDTH
    terminal.say(to_screen(layout, width))


def to_screen(layout: Layout, width: int = WIDTH) -> str:
    """A blank line sets each table apart. Other blocks follow each other closely."""
    lines: list[str] = []
    after_table = False
    for block in layout:
        if block and block.where != "report" and (text := _text(block, width)):
            apart = lines and (after_table or isinstance(block, Table))
            lines += ["", text] if apart else [text]
            after_table = isinstance(block, Table)
    return "\n".join(lines)


def _text(block: Block, width: int) -> str:
    match block:
        case Table():
            return _table(block, width)
        case Listing(text):
            return textwrap.indent(plain(text).rstrip("\n"), "  ")
        case Notes(items):
            return "\n".join(_wrap(item, width) for item in items)
        case Paragraph(text):
            return _wrap(text, width)
    return ""


def _wrap(text: str, width: int) -> str:
    # A path or a flag stays in one piece, so that it can be copied.
    return textwrap.fill(plain(text), width, break_long_words=False, break_on_hyphens=False)


def _in_two_lines(title: str) -> int:
    """The least width for that."""
    words = title.split()
    halves = ((" ".join(words[:at]), " ".join(words[at:])) for at in range(len(words) + 1))
    return min(max(map(len, pair)) for pair in halves)


def _table(table: Table, width: int) -> str:
    import rich.table
    from rich.console import Console
    from rich.text import Text

    columns = table.screen_columns or range(len(table.header))
    grid = rich.table.Table(box=None, pad_edge=False)
    cells = {at: max(len(str(row[at])) for row in table.rows) for at in columns}
    crowded = sum(max(cells[at], len(table.header[at])) + 2 for at in columns) - 2 > width
    for at in columns:
        title, words = plain(table.header[at]), table.holds_words(at)
        # The titles of figures wrap first: that takes one more line, and not one for each row.
        narrowest = max(cells[at], _in_two_lines(title)) if crowded and not words else None
        grid.add_column(
            Text(title), justify="left" if words else "right", overflow="fold", max_width=narrowest
        )
    for row in table.rows:
        grid.add_row(*(Text(plain(str(row[at]))) for at in columns))
    page = io.StringIO()
    Console(file=page, width=width, color_system=None).print(grid)
    return "\n".join(line.rstrip() for line in page.getvalue().splitlines())
