"""A change is planted in a recorded app, and the replay must name it."""

import socket
from dataclasses import replace

import pytest

from tare import api
from tare.gateway import refusal
from tests.replay.shop import app, record, shop

APIS = ["api=anthropic", "api=openai", "api=responses", "api=gemini"]
UNPRICED = "model=house-model"


def rises(result):
    assert sum(x.per_cent for x in result.causes) == pytest.approx(result.change_per_cent, abs=0.3)
    return [cause.id for cause in result.causes if cause.per_cent > 1]


@pytest.mark.parametrize("base", [*APIS, "api=responses stateless", "no-marks", UNPRICED])
def test_no_change_is_the_same_to_the_token(changed, base):
    result = changed("", base)
    assert (result.verdict, result.change_per_cent, result.causes) == ("same", 0, ())
    assert result.old == result.new
    assert result.old.requests == 6


@pytest.mark.slow
@pytest.mark.parametrize("base", APIS)
@pytest.mark.parametrize("change", ["reworded", "concurrent reversed", "reworded reversed"])
def test_another_wording_or_order_is_the_same(changed, base, change):
    result = changed(change, base)
    assert (result.verdict, result.change_per_cent) == ("same", pytest.approx(0, abs=0.5))


@pytest.mark.parametrize("base", [*APIS, UNPRICED])
def test_the_time_at_the_top_of_the_prompt_is_dearer_and_quoted(changed, base):
    result = changed("time", base)
    assert (result.verdict, rises(result)[0]) == ("dearer", "cache-prefix")
    first, then = result.causes[0].quotes
    assert first != then
    assert first.startswith("It is 09:41:07.") and then.startswith("It is 09:41:07.")
    assert "system prompt" in result.causes[0].text
    assert result.new.cache_read_tokens == 0 < result.old.cache_read_tokens


def test_a_cache_without_marks_still_reads_what_stands_before_the_time(changed):
    last, first = (changed(x, "api=openai") for x in ("time-last", "time"))
    assert last.new.cache_read_tokens > 0.85 * last.old.cache_read_tokens
    assert last.change_per_cent < first.change_per_cent / 4


def test_a_time_that_did_not_change_during_the_replay_is_pointed_out(changed):
    result = changed("slow-clock")
    assert result.verdict == "same"
    assert result.new_time_in_prompt.startswith("It is 09:41:07.")
    assert not changed("", "slow-clock").new_time_in_prompt


def test_tools_in_a_sets_order_show_only_in_two_runs(changed):
    assert changed("set-order").verdict == "same"
    result = changed("set-order", runs=2)
    assert (result.verdict, rises(result)) == ("dearer", ["tool-order"])
    assert set(result.causes[0].quotes) == {
        "find_order, refund, send_email",
        "send_email, refund, find_order",
    }
    assert (result.old.requests, result.new.requests) == (12, 12)
    assert changed("", runs=2).change_per_cent == 0


@pytest.mark.slow
@pytest.mark.parametrize("base", APIS)
@pytest.mark.parametrize("change", ["times=2", "times=2 reworded"])
def test_each_request_twice_is_dearer_though_the_chats_open_alike(changed, base, change):
    result = changed(change, base)
    assert (result.verdict, rises(result)) == ("dearer", ["requests"])
    assert result.causes[0].text == "More requests: 12, from 6"


@pytest.mark.parametrize(
    ("base", "change", "cause", "words"),
    [
        ("", "rules=500", "system-prompt", "The system prompt grew by 3,300 tokens a request"),
        ("", "tool-words=100", "tools", "The tools' definitions grew"),
        ("", "result-words=200", "tool-results", "The tools' results grew"),
        ("result-words=40", "history-twice", "history", "history"),
        ("api=gemini result-words=40", "history-twice", "history", "history"),
        ("", "model=claude-opus-4-1", "model", "claude-opus-4-1 for claude-sonnet-4-5"),
        ("second-model=house-model", "model=claude-opus-4-1", "model", "opus"),
        ("api=openai", """'extra={"service_tier": "priority"}'""", "service", "fast for standard"),
        ("", """'extra={"inference_geo": "us"}'""", "service", "standard in us for standard"),
        ("", "second-model=claude-sonnet-4-6", "cache", "different models"),
        ("", "no-marks", "cache", "no longer marked"),
        ("rules=15000", "rules=16000", "long-context", "prices change"),
    ],
)
def test_a_rise_has_its_cause(changed, base, change, cause, words):
    result = changed(change, base)
    assert (result.verdict, rises(result)[0]) == ("dearer", cause)
    assert words in result.causes[0].text
    assert ("live tools varying" in api.report(result)) == (cause == "tool-results")


def test_a_longer_prompt_costs_one_write_and_five_reads(changed):
    result = changed("rules=500")
    assert rises(result) == ["system-prompt"]
    assert result.new.cost_usd - result.old.cost_usd == pytest.approx(3300 * (3.75 + 5 * 0.3) / 1e6)


def test_a_prompt_too_short_for_the_new_models_cache_is_named(changed):
    causes = {x.id: x for x in changed("model=claude-haiku-4-5").causes}
    assert causes["model"].per_cent < 0 < causes["cache"].per_cent
    assert "no prefix under 4,096 tokens" in causes["cache"].text


def test_context_under_previous_response_id_counts_as_if_it_were_sent(changed):
    result = changed("stateless", "api=responses result-words=100")
    assert result.old.parts["tool-results"] > 4 * 600
    assert (result.verdict, result.old) == ("same", result.new)


def test_a_fall_is_cheaper_and_says_that_quality_was_not_checked(changed):
    result = changed("rules=150")
    assert (result.verdict, result.passed) == ("cheaper", True)
    assert "Quality was not checked" in api.report(result)


def test_the_threshold_divides_same_from_dearer(changed):
    rise = changed("rules=275").change_per_cent / 100
    assert changed("rules=275", threshold=rise - 0.001).verdict == "dearer"
    assert changed("rules=275", threshold=rise + 0.001).verdict == "same"
    assert changed("reversed", threshold=0).verdict == "same"


def test_what_caching_would_save_is_what_it_then_saves(changed):
    off, on = changed("no-marks"), changed("")
    saved = 100 * (1 - on.new.cost_usd / off.new.cost_usd)
    assert off.caching_would_save_per_cent == pytest.approx(saved, abs=0.01)
    assert on.caching_would_save_per_cent is None
    assert changed("", "api=openai").caching_would_save_per_cent is None
    assert "would save nothing" in api.report(changed("no-marks rules=5"))


def test_a_model_with_no_price_is_weighed_and_gets_no_dollars(changed):
    result = changed("time", UNPRICED)
    old, new = (
        (x.prompt_tokens - x.cache_read_tokens - x.cache_write_tokens)
        + (1.25 * x.cache_write_tokens + 0.1 * x.cache_read_tokens + 5 * x.output_tokens)
        for x in (result.old, result.new)
    )
    assert result.change_per_cent == pytest.approx(100 * (new / old - 1), abs=0.01)
    assert (result.old.cost_usd, result.new.cost_usd) == (None, None)
    assert "weighed 1, 1.25, 0.1 and 5" in api.report(result)
    assert "$" not in api.report(result)


def test_a_prices_file_prices_it(changed, tmp_path):
    prices = tmp_path / "prices.toml"
    prices.write_text("[house-model]\ninput = 6\noutput = 30\ncache_read = 0.6\ncache_write = 7.5")
    result = changed(UNPRICED, prices=prices)
    assert (result.verdict, result.change_per_cent, rises(result)) == ("dearer", 100, ["model"])


def thinking(budget):
    return f"""'extra={{"thinking": {{"type": "enabled", "budget_tokens": {budget}}}}}'"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("base", "change", "expected"),
    [
        *((base, "tool=get_order", "missing-tool") for base in APIS),
        *((base, "new-request", "no-match") for base in APIS),
        *((base, "stop-early", "unused-reply") for base in APIS),
        *((base, "tool-fails", "tool-error") for base in APIS[:3]),
        ("", "tool-flags-error", "tool-error"),
        ("", "embed=hello", "no-match"),
        ("embed=hello", "embed=goodbye", "no-match"),
        ("", "max-tokens=4", "output-limit"),
        ("", thinking(1024), "setting"),
        (thinking(1024), thinking(2048), "setting"),
        ("", """'extra={"tool_choice": {"type": "any"}}'""", "setting"),
        ("api=openai", """'extra={"n": 2}'""", "setting"),
        ("api=openai", """'extra={"reasoning_effort": "high"}'""", "setting"),
        ("", UNPRICED, "unpriced-model"),
        (UNPRICED, "model=claude-haiku-4-5", "unpriced-model"),
        ("", "exit=3", "exit-status"),
        ("exit=3", "exit=0", "exit-status"),
    ],
)
def test_a_run_for_which_the_replies_no_longer_hold_diverges(changed, base, change, expected):
    result = changed(change, base)
    assert (result.verdict, result.passed) == ("diverged", False)
    assert result.divergences[0].id == expected
    assert (result.change_per_cent, result.causes) == (None, ())
    assert "$" not in api.report(result)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("base", "change"),
    [
        ("", "max-tokens=100"),
        ("", """'extra={"temperature": 0, "tool_choice": {"type": "auto"}}'"""),
        ("tool-fails exit=3", ""),
        ("tool=get_order", ""),  # the model called a tool that never was offered
        ("", "count=hello"),
    ],
)
def test_what_leaves_the_replies_true_does_not_diverge(changed, base, change):
    assert changed(change, base).verdict == "same"


@pytest.mark.parametrize(
    ("change", "words"), [("times=11", "more than 10 times"), ("api=openai", "this one's API")]
)
def test_a_request_with_no_match_is_told_why(changed, change, words):
    [sign, *_] = changed(change).divergences
    assert (sign.id, words in sign.text) == ("no-match", True)


def test_other_paths_are_listed_as_not_weighed(changed):
    [other] = changed("", "count=hello").not_weighed
    assert (other.request, other.old, other.new) == ("POST /v1/messages/count_tokens", 1, 1)


@pytest.mark.slow
@pytest.mark.parametrize("base", APIS[:3])
def test_call_ids_that_the_provider_repeats_are_the_same(tmp_path, base):
    def repeating(request):
        reply = shop(request)
        return replace(reply, calls=tuple(replace(x, id="call_0") for x in reply.calls))

    recording = record(tmp_path / "app.tare", base, repeating)
    assert api.replay(recording, app(f"{base} reworded reversed")).verdict == "same"


def test_a_529_that_was_retried_is_skipped(tmp_path):
    errors = [refusal(529, "overloaded")] * 2
    recording = record(tmp_path / "app.tare", "", lambda x: errors.pop() if errors else shop(x))
    result = api.replay(recording, app())
    assert (result.verdict, result.old.requests, result.old) == ("same", 6, result.new)


def test_a_recording_of_nothing_but_errors_gets_no_verdict(tmp_path):
    recording = record(tmp_path / "app.tare", "", lambda _: refusal(401, "wrong key"))
    with pytest.raises(api.InputError, match="every request in it failed"):
        api.replay(recording, app())


def test_an_error_that_ended_the_app_ends_it_again(tmp_path):
    recording = record(
        tmp_path / "app.tare", "", lambda x: refusal(400, "no") if x.prompt.turn == 2 else shop(x)
    )
    result = api.replay(recording, app())
    assert (result.verdict, result.new.requests) == ("same", 4)  # two in each chat


def test_neither_a_proxy_nor_an_old_base_url_gets_a_request(recorded, monkeypatch):
    recording = recorded("api=openai")
    with socket.create_server(("127.0.0.1", 0)) as trap:
        for name in "HTTP_PROXY", "http_proxy", "ALL_PROXY", "OPENAI_API_BASE", "OPENAI_BASE_URL":
            monkeypatch.setenv(name, f"http://127.0.0.1:{trap.getsockname()[1]}")
        assert api.replay(recording, app("api=openai")).verdict == "same"
        trap.setblocking(False)
        with pytest.raises(BlockingIOError):
            trap.accept()
