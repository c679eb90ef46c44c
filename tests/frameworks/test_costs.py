"""The bill, the size and the MCP server, and how the report leads with them."""

import sys
from pathlib import Path

import pytest
from msgspec.structs import replace

from tare import api
from tare.frameworks.costs import BILL_MODEL, bytes_on_disk
from tare.frameworks.report import headline, print_summary, render, render_platforms
from tare.frameworks.result import Capacity, ConversationBill, Dimension, ServerTokens, WireFigures
from tests.frameworks.planted import made_up_result, made_up_row, plant

MARKS = """
    plain_client = client_model
    def client_model(endpoint):
        ask = plain_client(endpoint)
        def marked(messages, schemas):
            content = messages[-1]["content"]
            [block] = [{"type": "text", "text": content}] if isinstance(content, str) else content
            last = {"role": "user", "content": [{**block, "cache_control": {"type": "ephemeral"}}]}
            return ask([*messages[:-1], last], schemas)
        return marked
"""
FIVE_MARKS = """
    plain_client = client_model
    def client_model(endpoint):
        ask, mark = plain_client(endpoint), {"cache_control": {"type": "ephemeral"}}
        return lambda messages, schemas: ask(messages, [x | mark for x in schemas])
"""
SERVER = Path(__file__).with_name("one_tool_server.py")


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    folder = tmp_path_factory.mktemp("costs")
    prices = folder / "prices.toml"
    prices.write_text(f'["{BILL_MODEL}"]\ninput = 10\noutput = 0\ncache_read = 1\ncache_write = 20')
    adapters = [
        plant(folder, "plain", toml=f"mcp_server = [{sys.executable!r}, {str(SERVER)!r}]"),
        plant(folder, "marks", MARKS, f"python = {sys.executable!r}\nmcp_server = ['false']"),
    ]
    result = api.frameworks(adapters=adapters, modes=["W"], N=1, trials=1, warmup=1, prices=prices)
    return result, *result.results


def test_without_marks_every_request_is_paid_in_full(measured):
    _, plain, _ = measured
    assert plain.bill.cache_read_tokens == 0
    assert plain.bill.usd == pytest.approx(plain.wire.prompt_tokens * 10 / 1e6, rel=0.05)


def test_marks_write_the_prompt_once_and_read_it_five_times(measured):
    result, plain, marks = measured
    assert marks.bill.usd / plain.bill.usd == pytest.approx((20 + 5 * 1) / (6 * 10), rel=0.05)
    assert marks.bill.usd == pytest.approx(plain.bill.usd_if_marked)
    assert headline(result).startswith("One conversation costs least with marks: $0.0")


def test_more_marks_than_the_provider_takes_leave_no_bill_and_say_so(tmp_path):
    adapter = plant(tmp_path, "five", FIVE_MARKS)
    result = api.frameworks(adapters=[adapter], modes=["W"], N=1, K=5, trials=1, warmup=1)
    assert [(row.status, row.bill) for row in result.results] == [("ok", None)]
    assert "has no bill: it sets more than 4 cache marks" in render(result)


def test_the_result_keeps_the_prices_that_it_used(measured):
    assert [(x.model, x.rates.input) for x in measured[0].prices] == [(BILL_MODEL, 10)]


def test_only_what_tare_installed_has_a_size(measured, tmp_path):
    assert [row.installed_bytes for row in measured[1:]] == [0, None]
    (tmp_path / "__pycache__").mkdir()
    for name in "a.py", "__pycache__/a.pyc":
        (tmp_path / name).write_text("x" * 1000)
    assert bytes_on_disk(tmp_path) == 1000


def test_an_mcp_server_is_counted_and_its_fault_costs_no_timing(measured):
    _, plain, marks = measured
    assert plain.mcp_server.tools == 1
    assert plain.mcp_server.claude_code_tokens < 20 < 300 < plain.mcp_server.tokens
    assert (marks.status, bool(marks.mcp_server.reason)) == ("ok", True)


def starred(mode):
    def row(name, factor, **fields):
        wire = WireFigures(
            "anthropic", 1, 1, 0.2, bill=ConversationBill("m", factor / 100, 0, None)
        )
        wired = {"wire": wire, "installed_bytes": 7_000_000} if mode == "W" else {}
        return made_up_row(name, [factor] * 7, mode=mode, **wired, **fields)

    star = row("star", 1, proviso="nobody runs this", mcp_server=ServerTokens(9, 42_019, 3_116))
    return star, replace(star, framework="star-latest"), row("second", 2), row("third", 3)


@pytest.mark.parametrize("mode", "AW")
def test_a_sentence_that_names_it_first_gives_its_proviso_and_the_next(mode, capsys):
    result = made_up_result(*starred(mode))
    sentences = headline(result).removesuffix(".").split(". ")
    assert len(sentences) == (2 if mode == "W" else 1)
    *bills, times = sentences
    assert all("(for star, nobody runs this); next is second" in bill for bill in bills)
    assert "(too close to call; for star, nobody runs this); next is second" in times
    print_summary(result)
    for text in capsys.readouterr().out.replace("\n", " "), render(result):
        assert "42,019 tokens to each request" in text


def test_a_run_that_streams_also_answers_for_the_agents_a_core():
    rows = [
        replace(
            row,
            dimensions={**row.dimensions, "stream-conversation": Dimension("ms", x, [x] * 7)},
            capacity=Capacity(2780 / x, shared_client=True),
        )
        for row, x in zip(starred("W")[2:], (139, 40), strict=True)
    ]
    said = headline(made_up_result(*rows))
    assert "most streaming agents with third: about 70; next is second, with 20." in said


def test_frameworks_are_ranked_on_the_better_of_their_two_bills():
    second, third = starred("W")[2:]
    bill = replace(third.bill, usd_with_switch=0.011, cache_switch='cache="on"')
    result = made_up_result(second, replace(third, wire=replace(third.wire, bill=bill)))
    assert headline(result).startswith(
        "One conversation costs least with third: $0.011 on m with the prompt cache on, and $0.030 "
        "where it is left off; next is second, at $0.020."
    )
    assert '| third | $0.0300 | $0.0110 | `cache="on"` |' in render(result)
    assert "| second | $0.0200 | unknown | Its adapter does not say. |" in render(result)


def test_a_claim_of_sota_gives_the_proviso_too():
    star, _, *rest = starred("A")
    machines = [made_up_result(star, *rest, platform=x) for x in ("linux-x64", "darwin-arm64")]
    claim = "star is SOTA on cold-start (for star, nobody runs this); next is second."
    assert claim in render_platforms(machines)


def test_a_result_with_both_modes_leads_with_the_bill_and_the_time():
    page = render(made_up_result(*starred("A")[2:], *starred("W")[2:]))
    assert "**One conversation costs least with second: $0.020 on m; next is third" in page
    assert page.index("| Bill | With cache | Time added |") < page.index("## Mode")
    assert "| 7 MB |" in page


def test_a_lone_framework_has_its_bill_said_without_a_contest():
    said = headline(made_up_result(starred("W")[2]))
    assert said == (
        "One conversation with second costs $0.020 on m. second adds 2.00 ms to a conversation."
    )


def test_a_large_field_fits_one_screen(capsys):
    star, _, second, _ = starred("W")
    print_summary(made_up_result(star, *(replace(second, framework=f"n{x}") for x in range(20))))
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) <= 24
    assert "The report has 11 more rows." in lines
