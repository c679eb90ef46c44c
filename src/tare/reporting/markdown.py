"""Blocks as Markdown, written so that other people's text stays text."""

import html
import re

from tare.reporting import blocks, mermaid
from tare.terminal import one_line, plain

_SPECIAL = re.compile(r"[\\`*\[\]<>~&#]|(?<![^\W_])_|_(?![^\W_])|\$(?!\d)")
_LIST_OR_RULE = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[-+](?: |$)|-[- ]+$))")


def to_markdown(title: str, layout: blocks.Layout) -> str:
    return _blocks([blocks.Heading(title, 1), *layout]) + "\n"


def _blocks(layout: blocks.Layout) -> str:
    return "\n\n".join(_block(x) for x in layout if x and x.where != "screen")


def _block(block: blocks.Block) -> str:
    match block:
        case blocks.Heading(text, level):
            return f"{'#' * level} {_inline(text)}"
        case blocks.Answer(text):
            return f"**{_inline(text)}**"
        case blocks.Listing(text, language):
            fence = _fence(text, 3)
            return f"{fence}{language}\n{plain(text).rstrip()}\n{fence}"
        case blocks.Paragraph(text):
            return _line(text)
        case blocks.Notes(items):
            return "\n".join(f"- {_line(item)}" for item in items)
        case blocks.Table():
            return _table(block)
        case blocks.Folded(title, inside):
            summary = f"<summary>{html.escape(one_line(title))}</summary>"
            return f"<details>{summary}\n\n{_blocks(inside)}\n\n</details>"
        case blocks.Bars():
            return mermaid.bar_chart(block)
        case blocks.Band():
            return mermaid.band_chart(block)
        case blocks.Curve():
            return mermaid.line_chart(block)
    raise TypeError(block)


def _line(text: str) -> str:
    return _LIST_OR_RULE.sub(r"\1\\", _inline(text))


def _inline(value: object) -> str:
    return _span(value).strip(" ")


def _span(value: object) -> str:
    match value:
        case blocks.Phrase():
            return "".join(map(_span, value.spans))
        case blocks.Code():
            line = " ".join(plain(value).splitlines())
            pad = " " if "`" in line or line != line.strip() or not line else ""
            return f"{_fence(line, 1)}{pad}{line}{pad}{_fence(line, 1)}"
        case blocks.Strong():
            return f"**{_inline(value[:])}**"
    line = _SPECIAL.sub(r"\\\g<0>", re.sub(r"\s+", " ", plain(str(value))))
    return line.replace("\\<", "&lt;").replace("\\>", "&gt;")


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", plain(text)))])


def _table(table: blocks.Table) -> str:
    rule = ["---" if table.holds_words(at) else "---:" for at in range(len(table.header))]
    # A pipe ends the cell even inside a code span.
    header, *rows = (
        [_inline(cell).replace("|", "\\|") for cell in row] for row in (table.header, *table.rows)
    )
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))
