"""What a report is made of. Every string is literal text, which the renderers keep literal."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

Where = Literal["report", "screen", "both"]


class Code(str):
    """A command or a name within a line."""


class Strong(str):
    """Words that Markdown sets in bold."""


class Phrase(str):
    """A line that remembers its spans. `phrase` makes one."""

    spans: tuple[str, ...]


def phrase(*spans: str) -> Phrase:
    """One line from plain, `Code` and `Strong` spans. An f-string would lose which is which."""
    line = Phrase("".join(spans))
    line.spans = spans
    return line


@dataclass(frozen=True)
class Block:
    """One piece of a report. An empty block is false, and is left out."""

    where: Where = field(default="report", kw_only=True)


@dataclass(frozen=True)
class Paragraph(Block):
    text: str

    def __bool__(self) -> bool:
        return bool(self.text)


@dataclass(frozen=True)
class Answer(Paragraph):
    """The report's first sentence, which the terminal shows too."""

    where: Where = field(default="both", kw_only=True)


@dataclass(frozen=True)
class Heading(Paragraph):
    level: int = 2


@dataclass(frozen=True)
class Listing(Paragraph):
    """Lines that keep their shape: something to paste, or a program's output."""

    language: str = ""


@dataclass(frozen=True)
class Notes(Block):
    items: Sequence[str]

    def __bool__(self) -> bool:
        return bool(self.items)


@dataclass(frozen=True)
class Table(Block):
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    text_columns: int | Sequence[int] = 1
    """The columns that hold words: how many of the first, or which. The rest hold figures."""
    screen_columns: Sequence[int] | None = None
    """The columns that the terminal shows, if it has no room for all."""

    def __bool__(self) -> bool:
        return bool(self.rows)

    def holds_words(self, column: int) -> bool:
        chosen = self.text_columns
        return column < chosen if isinstance(chosen, int) else column in chosen


@dataclass(frozen=True)
class Bars(Block):
    title: str
    unit: str
    bars: Sequence[tuple[str, float]]
    orange: Sequence[int] = ()
    """The positions of the bars to set apart by colour. No bar may then be negative."""

    def __bool__(self) -> bool:
        return bool(self.bars)


@dataclass(frozen=True)
class Curve(Block):
    """A value for each step from 1 on. `spikes`, if given, are a second line, in orange."""

    title: str
    step: str
    unit: str
    values: Sequence[float]
    spikes: Sequence[float] = ()

    def __bool__(self) -> bool:
        return len(self.values) > 1


@dataclass(frozen=True)
class Band(Block):
    """A likely value between a low and a high one, at each of some labelled places."""

    title: str
    place: str
    unit: str
    points: Sequence[tuple[str, float, float, float]]
    """The label, then the low, the likely and the high value."""

    def __bool__(self) -> bool:
        return len(self.points) > 1


@dataclass(frozen=True)
class Folded(Block):
    """What few readers need: Markdown shows the title, and the rest on a click."""

    title: str
    blocks: Sequence[Block]

    def __bool__(self) -> bool:
        return any(self.blocks)


Layout = Iterable[Block | None]


def section(title: str, *blocks: Block | None, level: int = 2) -> list[Block]:
    """The blocks under a heading, which is left out if none of them is in the report."""
    filled = [block for block in blocks if block]
    titled = any(block.where != "screen" for block in filled)
    return [Heading(title, level), *filled] if titled else filled
