"""Which results the agent needed, by what it wrote next."""

import pytest

from tare.conversation import Kind, Part, Request, ToolUse, Usage, source
from tare.judging.needs import OldText, ShortenedResult, is_missed, needs_of


def part(kind, text):
    return Part(source(kind), len(text), text)


def step(*added, says="", **arguments):
    call = Part(source(Kind.REPLY), 0, use=ToolUse("id", "Edit", arguments))
    parts = tuple(x if isinstance(x, Part) else part(Kind.CODE, x) for x in added)
    return Request("m", Usage(), added=parts, reply=(part(Kind.THINKING, says), call))


def snippets(*stretch):
    return {need.snippet for need in needs_of(stretch)}


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("load_cart", {"load_cart"}),
        ("loadCart", {"loadCart"}),
        ("ab12", {"ab12"}),
        ("a_b", set()),
        ("Loading", set()),
        ("if x > 1", {("if", "x", ">"), ("x", ">", "1")}),
        ("It's done, I think.", set()),
        ("x =\ny", set()),
    ],
)
def test_a_snippet_is_a_name_or_three_words_that_are_not_prose(text, found):
    assert snippets(step(text, says=text)) == found


def test_line_numbers_are_no_snippets_and_hide_none():
    assert snippets(step("  1234→x = y", says="see 1234")) == set()
    for numbered in ("  12→x = y", "12\tx = y", "src/a.go:12:x = y", "12-x = y"):
        assert snippets(step(numbered, command="x = y")) == {("x", "=", "y")}


def test_what_the_user_or_the_agent_said_first_is_not_needed():
    assert not snippets(step(part(Kind.PROMPT, "load_cart"), "load_cart", says="load_cart"))
    assert not snippets(step(says="load_cart"), step("load_cart", says="load_cart"))
    assert not snippets(step(content="\tgo\n\ton"), step("\tgo\n\ton", old_string="go\n\ton"))


@pytest.mark.parametrize(
    "edit",
    [
        {"old_string": "\tgo\n\ton"},
        {"edits": [{"old_string": "\tgo\n\ton"}]},
        {"input": "*** Begin Patch\n*** Update File: a\n@@\n \tgo\n-\ton\n+\toff\n*** End Patch"},
    ],
)
def test_an_edit_needs_its_old_text_exactly(edit):
    (need,) = needs_of([step("   1→\tgo\n   2→\ton", **edit)])
    assert need.snippet == OldText("\tgo\n\ton")
    assert not is_missed(need, lambda _: ShortenedResult("7\t\tgo\n8\t\ton"))
    assert is_missed(need, lambda _: ShortenedResult("go\non"))


def test_a_snippet_is_missed_only_when_no_supplier_still_holds_it():
    (need,) = needs_of([step("load_cart a"), step("b", "load_cart c", says="load_cart")])
    assert (need.request, need.suppliers) == (1, [(0, 0), (1, 1)])
    assert not is_missed(need, {(0, 0): None, (1, 1): ShortenedResult("c")}.get)
    assert not is_missed(
        need, {(0, 0): ShortenedResult("load_cart"), (1, 1): ShortenedResult("c")}.get
    )
    assert is_missed(
        need, {(0, 0): ShortenedResult("unload_cart"), (1, 1): ShortenedResult("c")}.get
    )
