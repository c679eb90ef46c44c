"""The bill with a framework's switch for the cache, and the requests beside the model's."""

import json

import pytest

from tare import api
from tare.frameworks.costs import BILL_MODEL, bill
from tare.frameworks.result import ConversationBill
from tare.gateway import Exchange, Reply, read_request
from tare.prices import Prices
from tests.frameworks.planted import TINY_FLAGS, plant, rows_of

INPUT, READ, WRITE, WRITE_FOR_AN_HOUR = 10, 1, 12, 20
SWITCH = "cache_switch = 'Client(cache=True)'"
WITH_SWITCH = """
    if os.environ.get("TARE_CACHE"):
        {}
"""
TOP_LEVEL_MARK = (
    "json.dumps = lambda x, dumps=json.dumps: "
    "dumps({**x, 'cache_control': {'type': 'ephemeral'}} if 'model' in x else x)"
)
ASKS_FOR_MORE = """
    from http.client import HTTPConnection
    plain_client = client_model
    def client_model(endpoint):
        ask, connection = plain_client(endpoint), HTTPConnection(endpoint.url[len("http://"):])
        def also(method, path):
            connection.request(method, path, "{}")
            connection.getresponse().read()
        def asks_for_more(messages, schemas):
            if len(messages) == 1:
                also("GET", "/v1/models?limit=1")
            also("POST", "/v1/messages/count_tokens")
            return ask(messages, schemas)
        return asks_for_more
"""


@pytest.fixture(scope="module")
def prices_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("prices") / "prices.toml"
    path.write_text(
        f'["{BILL_MODEL}"]\ninput = {INPUT}\noutput = 0\ncache_read = {READ}\n'
        f"cache_write = {WRITE}\ncache_write_1h = {WRITE_FOR_AN_HOUR}"
    )
    return path


@pytest.fixture(scope="module")
def rows(tmp_path_factory, prices_file):
    folder = tmp_path_factory.mktemp("bill")
    adapters = [
        plant(folder, "silent", WITH_SWITCH.format(TOP_LEVEL_MARK)),
        plant(folder, "none", ASKS_FOR_MORE, "no_cache_switch = 'It has no such option'"),
        plant(folder, "switch", WITH_SWITCH.format(TOP_LEVEL_MARK), SWITCH),
        plant(folder, "raises", WITH_SWITCH.format("raise TypeError('no such option')"), SWITCH),
        plant(folder, "cheats", WITH_SWITCH.format("build = lambda *_: lambda: None"), SWITCH),
    ]
    result = api.frameworks(
        adapters=adapters, modes=["W"], N=1, trials=1, warmup=1, prices=prices_file
    )
    return {row.framework: row for row in result.results}


@pytest.mark.slow
def test_the_switch_is_billed_beside_the_default_and_changes_nothing_else(rows):
    switched, plain = rows["switch"], rows["silent"]
    assert (switched.bill.usd, switched.bill.cache_read_tokens) == (plain.bill.usd, 0)
    share = switched.bill.usd_with_switch / switched.bill.usd
    assert share == pytest.approx((WRITE + 5 * READ) / (6 * INPUT), rel=0.05)
    assert switched.bill.best_usd == switched.bill.usd_with_switch
    assert switched.bill.cache_switch == "Client(cache=True)"
    assert switched.bill.no_cache_switch is None


@pytest.mark.parametrize(("name", "why"), [("none", "It has no such option"), ("silent", None)])
@pytest.mark.slow
def test_without_a_switch_the_default_is_the_best(rows, name, why):
    billed = rows[name].bill
    assert (billed.cache_switch, billed.usd_with_switch, billed.no_cache_switch) == (
        None,
        None,
        why,
    )
    assert billed.best_usd == billed.usd


@pytest.mark.parametrize(
    ("name", "why"), [("raises", "no such option"), ("cheats", "never called the model")]
)
@pytest.mark.slow
def test_a_switch_that_fails_or_skips_the_work_costs_only_its_own_bill(rows, name, why):
    row, plain = rows[name], rows["silent"]
    assert why in row.bill.no_cache_switch
    assert (row.status, row.bill.usd_with_switch, row.bill.best_usd) == ("ok", None, plain.bill.usd)
    assert (set(row.dimensions), row.model_requests) == (
        set(plain.dimensions),
        plain.model_requests,
    )


def test_a_switch_that_costs_more_is_not_the_best():
    assert ConversationBill("m", 1, 0, None, usd_with_switch=2).best_usd == 1


@pytest.mark.slow
def test_requests_beside_the_models_are_counted_whether_served_or_not(rows):
    assert rows["none"].other_paths == {"/v1/messages/count_tokens": 6, "/v1/models": 1}
    assert (rows["none"].other_requests, rows["silent"].other_requests) == (7, 0)
    assert rows["none"].model_requests == rows["silent"].model_requests


def test_a_stub_has_no_count_of_other_requests(tmp_path):
    row = rows_of(plant(tmp_path, "plain"))["plain"]
    assert (row.status, row.other_requests) == ("ok", None)


@pytest.mark.slow
def test_more_requests_beside_the_models_trip_the_gate(tare, tmp_path):
    plant(tmp_path, "more", ASKS_FOR_MORE)
    run = tare("compare", "bare", "more", "--mode=W", "--budget=0.1", "--out=c.json", *TINY_FLAGS)
    counts = json.loads((tmp_path / "c.json").read_text())["pairs"][0]["counts"]
    assert (counts["requests"]["verdict"], counts["all-requests"]["verdict"]) == ("same", "slower")
    assert counts["all-requests"]["ratio"] == pytest.approx((3 + 4) / 3)
    assert run.returncode == 1
    assert "requests of any kind (2.33×)" in " ".join(run.stdout.split())


MARK = {"cache_control": {"type": "ephemeral"}}
HOUR_MARK = {"cache_control": {"type": "ephemeral", "ttl": "1h"}}
LONG = " word" * 2000


def text(words=LONG, **more):
    return {"type": "text", "text": words, **more}


def said(*content):
    return {"messages": [{"role": "user", "content": list(content)}]}


def returned(*content, **more):
    return said({"type": "tool_result", "tool_use_id": "a", "content": list(content), **more})


def bill_of_two(path, body, prices_file):
    request = read_request(path, json.dumps({"model": "m", **body}).encode(), "key")
    return bill([Exchange(request, Reply("done"), 0)] * 2, Prices.load(prices_file))


@pytest.mark.parametrize(
    ("body", "rates"),
    [
        (said(text()), INPUT + INPUT),
        (said(text()) | MARK, WRITE + READ),
        (said(text()) | HOUR_MARK, WRITE_FOR_AN_HOUR + READ),
        (said(text(**MARK)), WRITE + READ),
        (said(text("a", **MARK), text()), INPUT + INPUT),  # too short a prefix to be cached
        (said(text("a")) | {"system": [text(**MARK)]}, WRITE + READ),
        (said(text("a")) | {"tools": [{"name": "t", "description": LONG, **MARK}]}, WRITE + READ),
        (returned(text(), **MARK), WRITE + READ),
        (returned(text(**MARK)), WRITE + READ),
    ],
)
def test_every_way_of_marking_is_billed_as_the_provider_would(prices_file, body, rates):
    billed = bill_of_two("/v1/messages", body, prices_file)
    assert billed.usd == pytest.approx(2000 * rates / 1e6, rel=0.01)
    assert not billed.cached_unasked


@pytest.mark.parametrize(("marks", "is_billed"), [(4, True), (5, False)])
def test_a_request_that_the_provider_would_refuse_has_no_bill(prices_file, marks, is_billed):
    body = said(*[text(**MARK)] * marks)
    assert bool(bill_of_two("/v1/messages", body, prices_file)) == is_billed


@pytest.mark.parametrize(
    ("path", "body", "rates"),
    [
        ("/v1/chat/completions", said(text()), WRITE + READ),
        ("/v1/responses", {"input": LONG}, WRITE + READ),
        ("/v1/responses", {"input": LONG, "prompt_cache_options": {"mode": "explicit"}}, 2 * INPUT),
    ],
)
def test_a_client_of_openai_is_cached_unless_it_declines(prices_file, path, body, rates):
    billed = bill_of_two(path, body, prices_file)
    assert billed.usd == pytest.approx(2000 * rates / 1e6, rel=0.01)
    assert billed.cached_unasked
