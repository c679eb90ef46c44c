"""Sonnet 4.6 costs $3 a million tokens, 3.75 or 6 to write, 0.30 to read, and 15 for output."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from tare.audit.report import layout, render
from tare.audit.run import audit
from tare.errors import InputError
from tare.reporting import to_screen
from tests.audit import rows
from tests.checks import assert_mermaid_parses

SONNET = "claude-sonnet-4-6"
NOON = datetime(2026, 6, 5, 12, tzinfo=UTC)


def session(contexts, *, name="s", pause=20, hour=False, model=SONNET, timed=True):
    """Each request reads the one before, unless its cache has expired. None is a compaction."""
    lines, before = [], 0
    for at, context in enumerate(contexts):
        stamp = (NOON + timedelta(seconds=at * pause)).isoformat() if timed else None
        fields = {"sessionId": name, "timestamp": stamp}
        if context is None:
            lines.append(rows.claude("system", subtype="compact_boundary", **fields))
            before = contexts[0]
            continue
        read = min(before, context) if pause <= (3600 if hour else 300) else 0
        split = {"cache_creation": {"ephemeral_1h_input_tokens": context - read}} if hour else {}
        counts = {"write": context - read, "read": read, "usage": split, "model": model}
        lines.append(rows.reply(f"{name}{at}", 0, 100, **counts, **fields))
        before = context
    return lines


def growing(steps, growth=2000, fixed=20_000):
    return [fixed + at * growth for at in range(steps)]


@pytest.fixture
def run(tmp_path):
    def run(lines, *what_ifs, **options):
        path = rows.write(tmp_path / "history" / "s.jsonl", *lines)
        return audit([path], replay=False, what_ifs=what_ifs, **options)

    return run


def what_if(result, key, value=None):
    return next(x for x in result.what_ifs if x.key == key and value in (None, x.value))


def screen(result):
    return " ".join(to_screen(layout(result)).split())


def test_one_compaction_is_priced_as_by_hand(run):
    plan = run(session([20_000, 100_000, 120_000, 121_000]), "compact-at=110k").plan
    real = 100_000 * 0.3 + 20_000 * 3.75 + 120_000 * 0.3 + 1000 * 3.75
    summary = 100_000 * 0.3 + 20_000 * 3.75 + 1.5 * 3500 * 15
    short_context = 20_000 * 0.3 + (14_000 + 10_000) * 3.75
    extra_steps = 2 * (44_000 * 0.3 + 100 * 15)
    last = 44_000 * 0.3 + 1000 * 3.75
    assert plan.saving_usd == approx((real - summary - short_context - extra_steps - last) / 1e6)
    assert plan.low < plan.likely < plan.high < 0
    assert (plan.compactions, plan.steps_to_erase) == (1, None)


@pytest.mark.slow
def test_a_long_conversation_is_told_the_largest_window_near_the_best(run):
    result = run(session(growing(300)))
    advised = what_if(result, "compact-at")
    worst = {x.window: x.low for x in result.windows[0].points if x.window >= 110_000}
    assert advised.advised
    assert advised.value == max(x for x, low in worst.items() if low >= 0.8 * max(worst.values()))
    assert advised.value > max(worst, key=worst.get)
    assert json.loads(result.plan.settings[0].paste) == {
        "autoCompactWindow": advised.value + 40_000
    }
    assert result.plan.saving_usd == approx(result.plan.likely * result.totals.cost_usd / 100, 1e-4)
    long_context = next(x for x in result.actions if x.id == "long-context")
    assert long_context.saving_usd == advised.saving_usd
    for words in "One setting would have saved about $", "extra steps", "only 1 session", "limits":
        assert words in screen(result)
    assert_mermaid_parses(render(result))


def test_the_steps_that_erase_the_saving_do(run):
    plan = run(session(growing(100)), "compact-at=160k").plan
    one_step = ((20_000 + 14_000 + 10_000) * 0.3 + 100 * 15) / 1e6
    assert plan.compactions == 1
    assert plan.steps_to_erase == approx(2 + plan.saving_usd / one_step, abs=1)


def test_a_real_compaction_that_is_not_reached_is_taken_out_with_its_summary(run):
    contexts = [*growing(100), None, *growing(10, fixed=44_000)]
    assert run(session(contexts), "compact-at=160k").plan.compactions == 1
    untouched = run(session(contexts), "compact-at=300k").plan
    assert (untouched.low, untouched.high, untouched.compactions) == (0, 0, 1)


def test_a_history_with_five_compactions_gives_its_own_sizes(run):
    def saving(kept):
        cycle = [None, *growing(60, fixed=20_000 + kept)]
        return run(session([*growing(60), *cycle * 5]), "compact-at=110k").plan.compactions

    assert saving(60_000) > 2 * saving(5000)


@pytest.mark.parametrize(
    "contexts",
    [
        growing(40),
        growing(200, growth=100, fixed=105_000),
        [20_000, 500_000],
        [20_000, 400_000, 20_500] * 10,
        [*growing(100, growth=100), *growing(3, fixed=600_000)],
    ],
    ids=["short", "a huge fixed prompt", "one huge request", "spikes", "large only at the end"],
)
def test_a_window_is_not_advised_where_it_cannot_help(run, contexts):
    assert not [x for x in run(session(contexts)).what_ifs if x.advised and x.key == "compact-at"]


@pytest.mark.slow
@settings(max_examples=25)
@given(
    st.lists(st.integers(0, 30_000), min_size=1, max_size=5),
    st.integers(5000, 120_000),
    st.sampled_from([20, 280, 400, 4000]),
    st.booleans(),
)
def test_no_advice_loses_money_when_it_is_priced(tmp_path_factory, growths, fixed, pause, hour):
    contexts = [fixed]
    for growth in growths * 15:
        contexts.append(contexts[-1] + growth)
    lines = session(contexts, pause=pause, hour=hour)
    path = rows.write(tmp_path_factory.mktemp("history") / "s.jsonl", *lines)
    own = audit([path], replay=False)
    advised = [f"{x.key}={x.value}" for x in own.what_ifs if x.advised]
    assert bool(advised) == bool(own.plan)
    if advised:
        asked = audit([path], replay=False, what_ifs=advised).plan
        assert asked.low == own.plan.low > 0
        assert all(x.value >= 110_000 for x in own.what_ifs if x.advised and x.key == "compact-at")


def test_a_short_conversation_has_nothing_worth_changing(run):
    result = run(session(growing(5)))
    assert result.plan is None
    assert "No setting is worth changing." in screen(result)


def test_the_hour_is_advised_for_pauses_and_a_ninth_of_them_miss_at_worst(run):
    result = run(session([50_000, 51_000, 52_000], pause=1200))
    hour = what_if(result, "cache", "1h")
    paid, saved = 153_000 * 3.75 + 300 * 15, 153_000 * 3.75 - 52_000 * 6 - 101_000 * 0.3
    assert (hour.advised, hour.saving_usd) == (True, approx(saved / 1e6))
    assert hour.low == approx(100 * (saved - 0.11 * 101_000 * (6 - 0.3)) / paid, abs=0.01)


@pytest.mark.parametrize(("pause", "advised"), [(20, True), (280, False), (1200, False)])
def test_five_minutes_are_advised_only_if_no_pause_comes_near_them(run, pause, advised):
    short = what_if(run(session(growing(20), pause=pause, hour=True)), "cache", "5m")
    assert short.advised == advised
    if pause < 300:
        assert short.saving_usd == approx(58_000 * (6 - 3.75) / 1e6)


def test_a_history_with_no_times_gets_no_advice_on_the_cache(run):
    lines = session(growing(20), hour=True, timed=False)
    assert run(lines).plan is None
    asked = run(lines, "cache=5m")
    assert (asked.plan, asked.what_ifs[0].likely) == (None, None)
    assert "do not record when" in screen(asked)


def test_another_model_is_shown_and_never_advised(run):
    result = run(session(growing(20), model="claude-opus-4-6"))
    model = what_if(result, "model")
    assert (model.value, model.likely, model.advised, result.plan) == (SONNET, 40, False, None)
    assert "tare trial" in screen(result)
    assert {x.model for x in result.prices} == {"claude-opus-4-6"}


def test_changes_are_priced_together_and_not_added_up(run):
    result = run(session(growing(300)), "compact-at=160k", "model=claude-haiku-4-5")
    window, model = result.what_ifs
    assert model.likely == approx(200 / 3, abs=0.01)
    assert result.plan.likely == approx(100 - (100 - window.likely) / 3, abs=0.01)
    assert not (window.advised or model.advised)


def test_a_bad_choice_is_priced_as_the_loss_that_it_is(run):
    result = run(session(growing(60)), "compact-at=40k")
    assert result.plan.high < 0
    assert "would have cost about $" in screen(result)
    assert result.plan.settings == ()  # Claude Code would ignore so small a window


def shell_session(needed):
    """Each result is 10,000 tokens. The next command quotes a name from its `needed` line."""
    lines, context = rows.opening(), 20_000
    for at in range(12):
        quoted = f"cat name_{at - 1}_{needed}" if needed is not None else "make"
        arguments = json.dumps({"cmd": quoted})
        output = "".join(f"name_{at}_{line}".ljust(39) + "\n" for line in range(1000))
        lines += [
            rows.item("function_call", name="exec_command", call_id=f"c{at}", arguments=arguments),
            rows.count(f"00:{at:02}.000", rows.used(context, context - 10_050 if at else 0, 50)),
            rows.item("function_call_output", call_id=f"c{at}", output=output),
        ]
        context += 10_050
    return lines


@pytest.mark.parametrize(("needed", "advised"), [(3, True), (500, False), (None, False)])
def test_a_cap_is_advised_only_if_what_the_agent_needed_survives_it(run, needed, advised):
    cap = what_if(run(shell_session(needed)), "output-cap")
    assert (cap.value, cap.advised, cap.likely > 0) == (4000, advised, advised)
    assert cap.high > 30


def test_each_agent_gets_its_own_plan_as_a_share_of_the_whole_bill(tmp_path):
    claude = rows.write(tmp_path / "a.jsonl", *session(growing(300)))
    counts = [rows.used(x, max(0, x - 1000), 100) for x in growing(240, growth=1000)]
    paid = [rows.count(f"{at // 60:02}:{at % 60:02}.000", x) for at, x in enumerate(counts)]
    codex = rows.write(tmp_path / "b.jsonl", *rows.opening(), *paid)
    alone = [audit([path], replay=False).plan.saving_usd for path in (claude, codex)]
    both = audit([claude, codex], replay=False)
    assert both.plan.saving_usd == approx(sum(alone))
    assert both.plan.likely == approx(100 * sum(alone) / both.totals.cost_usd, abs=0.01)
    assert both.plan.settings[1].paste.startswith("model_auto_compact_token_limit = ")
    assert "Codex: compact at" in screen(both)


def test_a_model_with_no_price_gets_shares_and_no_dollars(run):
    plan = run(session(growing(300), model="claude-home-made")).plan
    assert plan.saving_usd is None
    assert plan.likely == approx(run(session(growing(300))).plan.likely)


def test_the_plan_is_given_before_the_savers_are_replayed(tmp_path):
    class Shown(Exception):
        pass

    def on_plan(result):
        raise Shown(result.plan.likely > 0, result.verdicts)

    with pytest.raises(Shown) as shown:
        audit([rows.write(tmp_path / "s.jsonl", *session(growing(300)))], on_plan=on_plan)
    assert shown.value.args == (True, {})


def test_a_model_with_no_price_is_refused(run):
    with pytest.raises(InputError, match="no price"):
        run(session(growing(5)), "model=home-made")


@pytest.mark.parametrize("flags", [["window=1"], ["cache=2h"], ["cache=1h", "--totals"]])
def test_a_bad_what_if_exits_2(tare, tmp_path, flags):
    finished = tare("audit", rows.write(tmp_path / "s.jsonl", *session([9])), "--what-if", *flags)
    assert (finished.returncode, finished.stdout) == (2, "")
    assert "--what-if" in finished.stderr


def test_named_savers_get_the_plans_room_and_a_line_before_their_table(tare, tmp_path):
    path = rows.write(tmp_path / "s.jsonl", *session(growing(300)))
    printed = tare("audit", path, "--with", "graphify").stdout
    whole = audit([path], savers=["graphify"])
    assert printed.startswith(to_screen(layout(whole)))  # though it was printed in two parts
    assert "The report has each change" in printed and "\n\nSaver " in printed
    assert "autoCompactWindow" not in printed and "autoCompactWindow" in render(whole)
