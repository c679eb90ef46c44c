"""A report is a list of blocks, laid out once, and rendered as Markdown or for the terminal."""

from tare.reporting.blocks import (
    Answer,
    Band,
    Bars,
    Block,
    Code,
    Curve,
    Folded,
    Heading,
    Layout,
    Listing,
    Notes,
    Paragraph,
    Strong,
    Table,
    phrase,
    section,
)
from tare.reporting.markdown import to_markdown
from tare.reporting.screen import show, to_screen

__all__ = [
    "Answer",
    "Band",
    "Bars",
    "Block",
    "Code",
    "Curve",
    "Folded",
    "Heading",
    "Layout",
    "Listing",
    "Notes",
    "Paragraph",
    "Strong",
    "Table",
    "phrase",
    "section",
    "show",
    "to_markdown",
    "to_screen",
]
