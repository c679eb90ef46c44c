"""Blocks for the terminal: at most 100 columns, and no charts."""

import io
import shutil
import sys
import textwrap
from collections.abc import Sequence

from tare import terminal
from tare.reporting.blocks import Block, Layout, Listing, Notes, Paragraph, Table
from tare.terminal import plain, wrap

WIDTH = 100
"""The terminal's output is never wider than this, however wide the window is."""
_COLUMN_GAP = 2
"""The spaces that rich puts between two columns."""


def show(layout: Layout, *, continues: bool = False) -> None:
    width = min(WIDTH, shutil.get_terminal_size().columns) if sys.stdout.isatty() else WIDTH
    terminal.say(to_screen(layout, width, continues=continues))


def to_screen(layout: Layout, width: int = WIDTH, *, continues: bool = False) -> str:
    """A blank line sets each table apart. Other blocks follow each other closely.

    `continues` says that text was printed just before, so that a first table is set apart too.
    """
    lines: list[str] = []
    after_table = False
    for block in layout:
        if block and block.where != "report" and (text := _text(block, width)):
            apart = (lines or continues) and (after_table or isinstance(block, Table))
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
            return "\n".join(wrap(item, width) for item in items)
        case Paragraph(text):
            return wrap(text, width)
    return ""


def _in_two_lines(title: str) -> int:
    """Gives the least width at which a title fits in two lines."""
    words = title.split()
    halves = ((" ".join(words[:at]), " ".join(words[at:])) for at in range(len(words) + 1))
    return min(max(map(len, pair)) for pair in halves)


def _widths(table: Table, columns: Sequence[int], width: int) -> dict[int, int]:
    """Fits the columns into the width. Titles wrap first, and then cells, between words."""
    from rich.cells import cell_len

    titles = {at: plain(table.header[at]) for at in columns}
    cells = {at: [plain(str(row[at])) for row in table.rows] for at in columns}
    widths = {at: max(1, *map(cell_len, [titles[at], *cells[at]])) for at in columns}
    room = width - _COLUMN_GAP * (len(columns) - 1)
    if sum(widths.values()) <= room:
        return widths
    widths = {
        at: min(room, max(1, _in_two_lines(titles[at]), *map(cell_len, cells[at])))
        for at in columns
    }
    least = {
        at: max(map(cell_len, " ".join([titles[at], *cells[at]]).split()), default=1)
        for at in filter(table.holds_words, columns)
    }
    while sum(widths.values()) > room and (slack := [x for x in least if widths[x] > least[x]]):
        widths[max(slack, key=widths.__getitem__)] -= 1
    return widths


def _table(table: Table, width: int) -> str:
    import rich.table
    from rich.console import Console
    from rich.text import Text

    columns = table.screen_columns or range(len(table.header))
    grid = rich.table.Table(box=None, pad_edge=False)
    for at, most in _widths(table, columns, width).items():
        title, words = Text(plain(table.header[at])), table.holds_words(at)
        grid.add_column(
            title, justify="left" if words else "right", overflow="fold", max_width=most
        )
    for row in table.rows:
        grid.add_row(*(Text(plain(str(row[at]))) for at in columns))
    page = io.StringIO()
    Console(file=page, width=width, color_system=None).print(grid)
    return "\n".join(line.rstrip() for line in page.getvalue().splitlines())
