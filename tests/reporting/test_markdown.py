"""Text stays text, as a real Markdown parser and the real Mermaid read it."""

import re

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tare.reporting import (
    Answer,
    Bars,
    Code,
    Curve,
    Folded,
    Listing,
    Notes,
    Paragraph,
    Strong,
    Table,
    phrase,
    section,
    to_markdown,
)
from tare.terminal import plain
from tests.checks import assert_mermaid_parses

PARSER = MarkdownIt().enable(["table", "strikethrough"])
AWKWARD = [
    "a | b", r"grep 'a\|b'", "`x`", "``` y", "<script>alert(1)</script>", "[red]x[/red]",
    "[a](b)", "![a](b)", "**a**", "_a_", "__init__.py", "~~a~~", "&amp;", "# a", "> a", "- a",
    "+ a", "1. a", "2) a", "---", "-", "a\\", "a\nb", "\x1b[31mred\x1b[0m", "%%{init: {}}%%",
    "%%%", 'a"b]', "a;b", "#quot;", "fév", "日本語 🙂", "\ud800",
]  # fmt: skip
texts = st.lists(
    st.sampled_from([*AWKWARD, *"\\`*_|<>[]()-+=.:! 1a"]) | st.characters(), min_size=1, max_size=6
).map("".join)


def read(source):
    """The blocks that the source opens, and the (kind, content) of everything inside them."""
    tokens = PARSER.parse(source)
    blocks = [x.tag for x in tokens if x.nesting >= 0 and x.type != "inline"]
    spans = [(y.type, y.content) for x in tokens for y in x.children or () if y.content or y.tag]
    return blocks, spans


def rendered(*blocks):
    return to_markdown("T", blocks).removeprefix("# T\n").strip("\n")


def bar_chart(*fields):
    return rendered(Bars(*fields))


def one_line(text):
    return " ".join(plain(text).split())


def with_awkward_examples(test):
    for text in AWKWARD:
        test = example(text)(test)
    return settings(max_examples=300)(given(texts.filter(one_line))(test))


@with_awkward_examples
def test_a_paragraph_is_its_text(text):
    assert read(rendered(Paragraph(text))) == (["p"], [("text", one_line(text))])


@with_awkward_examples
def test_a_bullet_is_its_text(text):
    assert read(rendered(Notes([text]))) == (["ul", "li", "p"], [("text", one_line(text))])


@with_awkward_examples
def test_bold_is_its_text(text):
    spans = [("strong_open", ""), ("text", one_line(text)), ("strong_close", "")]
    assert read(rendered(Answer(text))) == (["p"], spans)


@with_awkward_examples
def test_cells_hold_text_and_code_unchanged(text):
    blocks, spans = read(rendered(Table(["a", "b", "c"], [[text, Code(text), 7]])))
    code = " ".join(plain(text).splitlines())
    assert blocks.count("td") == 3
    assert spans[3:] == [("text", one_line(text)), ("code_inline", code), ("text", "7")]


@pytest.mark.parametrize("text", ["-3,000", "+5%", "1.2.1", "$0.25", "tool_00", "--mode A"])
def test_ordinary_text_reads_as_it_was_written(text):
    assert rendered(Paragraph(text)) == text


@with_awkward_examples
def test_a_listing_holds_its_text_unchanged(text):
    [fence] = PARSER.parse(rendered(Listing(text)))
    assert fence.content == plain(text).rstrip() + "\n"


def test_a_phrase_keeps_each_spans_kind():
    line = phrase("Run ", Code("a*"), " ", Strong("now*"), ".")
    assert (line, rendered(Notes([line]))) == ("Run a* now*.", r"- Run `a*` **now\***.")


def test_empty_blocks_their_headings_and_the_screens_blocks_are_left_out():
    empty = section("Empty", None, Bars("t", "ms", []), Paragraph("c", where="screen"))
    assert rendered(Paragraph("a"), *empty, *section("B", Paragraph("b"))) == "a\n\n## B\n\nb"


@pytest.mark.field
def test_a_long_curve_keeps_its_peaks_and_mermaid_accepts_it():
    chart = rendered(Curve("a;b", 'a"', "tokens", [1] * 4999 + [900], [0, 7] + [0] * 4998))
    assert "1 --> 5000" in chart
    assert "line [7.000, 0," in chart
    assert "1.000, 900.0]" in chart
    assert_mermaid_parses(chart)


def labels(chart):
    return re.findall('"(.*?)"', re.search("x-axis .*", chart)[0])


def test_a_larger_second_bar_does_not_hide_the_first():
    chart = bar_chart("Tokens", "tokens", [("baseline", 100), ("stack", 120)])
    assert labels(chart) == ["baseline: 100", "stack: 120"]
    assert re.findall("bar (.*)", chart) == ["[100.0, 120.0]"]
    assert '"tokens" 0 --> 126.0' in chart


def test_losses_keep_their_sign_and_zero_is_marked():
    chart = bar_chart("Saved", "%", [("a", 40), ("b", -20)])
    assert labels(chart) == ["a: 40", "b: -20"]
    assert "-21.00 --> 42.00\n  bar [40.00, -20.00]\n  line [0, 0]" in chart


def test_large_values_get_short_ticks_and_exact_labels():
    chart = bar_chart("Tokens", "tokens", [("a", 12_345_678)])
    assert labels(chart) == ["a: 12,345,678"]
    assert '"tokens, in millions" 0 --> 12.96\n  bar [12.35]' in chart


def test_long_labels_keep_both_ends_and_equal_ones_stay_apart():
    names = ["first " + "x" * 50 + " one", "first " + "x" * 50 + " two", "same", "same"]
    shown = labels(bar_chart("t", "ms", [(name, 1) for name in names]))
    assert shown == [
        "first xxxxxxxxxxxxxxx…xxxxxx one: 1",
        "first xxxxxxxxxxxxxxx…xxxxxx two: 1",
        "same: 1",
        "same: 1'",
    ]


@pytest.mark.field
def test_mermaid_accepts_any_label_and_any_value():
    names = [*AWKWARD, "x" * 60, ""]
    series = [[100, 120], [0, 0], [-5, -3], [-1, 1], [1e-9, 3e-8], [4e15, 1], [7]]
    assert_mermaid_parses(
        *(bar_chart(name, name, [(name, 1), (name, 2)]) for name in names),
        *(bar_chart("t", "ms", [("a", value) for value in values]) for values in series),
    )


def test_a_fold_keeps_its_title_as_text_and_its_blocks_as_markdown():
    inside = [Paragraph("</details>"), Notes(["a"]), Paragraph("b", where="screen")]
    assert PARSER.render(rendered(Folded("<b>\n\nx", inside))) == (
        "<details><summary>&lt;b&gt; x</summary>\n<p>&lt;/details&gt;</p>\n"
        "<ul>\n<li>a</li>\n</ul>\n</details>"
    )
    assert not rendered(Folded("Nothing", [Notes([])]))
