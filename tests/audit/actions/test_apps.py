"""Each piece of advice for an app is followed, and `tare replay` says what that saved."""

import json
import re
import sys
from itertools import count
from pathlib import Path

import pytest
from pytest import approx

from tare import api
from tare.audit.report import layout, render
from tare.audit.run import audit
from tare.gateway import Call, Reply
from tare.reporting import to_screen
from tests.replay.shop import provider

MARK = {"cache_control": {"type": "ephemeral"}}


def answer(request):
    number = re.search(r"order (\d+)", request.prompt.pieces[-1].text)[1]
    if "find_order" in request.prompt.tools:
        return Reply(calls=(Call("find_order", {"number": number}),))
    return Reply(f"Order {number} left on Monday.")


class Recorded:
    def __init__(self, folder, minutes_apart=0, warm=False, **habits):
        self._file, self._habits = folder / "app.tare", {"rules": 300, **habits}
        with provider(answer):
            if warm:
                api.record(self._command(), out=folder / "earlier.tare")
            api.record(self._command(), out=self._file)
        if minutes_apart:
            starts = (b'"started":%d' % (1_790_000_000 + 60 * minutes_apart * n) for n in count())
            timed = re.sub(
                rb'"started":[^,]+(?=,"seconds")', lambda _: next(starts), self._file.read_bytes()
            )
            self._file.write_bytes(timed)
        self.result = audit([self._file], replay=False)
        self.actions = {x.id: x for x in self.result.actions if x.tokens}
        self.screen = to_screen(layout(self.result))

    def _command(self, **changes):
        script = Path(__file__).with_name("help_desk.py")
        return [sys.executable, "-S", str(script), json.dumps(self._habits | changes)]

    def promised(self, name):
        return 100 * self.actions[name].saving_usd / self.result.totals.cost_usd

    def replayed(self, **changes):
        """Per cent saved."""
        result = api.replay(self._file, self._command(**changes))
        assert result.verdict != "diverged"
        return -result.change_per_cent

    def pasted(self, name):
        return [json.loads(f"{{{x.paste}}}") for x in self.actions[name].steps if x.paste]


def system_mark(paste):
    [block] = paste["system"]
    return {"cache_control": block["cache_control"]}


def test_one_shot_questions_are_told_to_mark_the_system_prompt(tmp_path):
    app = Recorded(tmp_path, chats=30)
    [paste] = app.pasted("cache-off")
    assert app.promised("cache-off") == approx(85, abs=2)
    assert app.replayed(system_mark=system_mark(paste)) == approx(app.promised("cache-off"), abs=1)
    assert app.replayed(request_mark=MARK) < -20
    assert "mark the system prompt" in app.screen


def test_questions_ten_minutes_apart_are_told_to_mark_for_an_hour(tmp_path):
    app = Recorded(tmp_path, minutes_apart=10, chats=10)
    [paste] = app.pasted("cache-off")
    assert system_mark(paste)["cache_control"]["ttl"] == "1h"
    assert app.replayed(system_mark=system_mark(paste)) == approx(app.promised("cache-off"), abs=1)
    assert app.replayed(system_mark=MARK) < -20


def test_a_growing_conversation_is_told_to_mark_its_end(tmp_path):
    app = Recorded(tmp_path, turns=10, words=100)
    [paste] = app.pasted("cache-off")
    assert app.replayed(request_mark=paste) == approx(app.promised("cache-off"), abs=1)


def test_several_conversations_get_both_marks(tmp_path):
    app = Recorded(tmp_path, chats=4, turns=5, words=100)
    system, end = app.pasted("cache-off")
    saved = app.replayed(system_mark=system_mark(system), request_mark=end)
    assert saved == approx(app.promised("cache-off"), abs=1)


def test_a_shared_document_is_marked_before_the_question(tmp_path):
    app = Recorded(tmp_path, rules=10, chats=10, document=True)
    [paste] = app.pasted("cache-off")
    assert "block 1 of the first message" in app.screen
    assert app.replayed(document_mark=paste) == approx(app.promised("cache-off"), abs=1)


def test_openais_breakpoint_is_advised_where_the_cache_matches_only_at_one(tmp_path):
    app = Recorded(tmp_path, chats=10, model="gpt-5.6-terra")
    [paste] = app.pasted("cache-off")
    assert app.replayed(system_mark=paste) == approx(app.promised("cache-off"), abs=1)


@pytest.mark.parametrize(
    "habits",
    [
        {"chats": 10, "system_mark": MARK},
        {"chats": 10, "rules": 20},
        {"chats": 10, "model": "gpt-5"},
        {"chats": 1, "system_mark": MARK},
        {"chats": 5, "minutes_apart": 90},
    ],
    ids=["marked already", "too short to cache", "needs no marks", "one request", "too far apart"],
)
def test_an_app_that_cannot_gain_gets_no_advice(tmp_path, habits):
    app = Recorded(tmp_path, **habits)
    assert not app.actions and "Nothing was found to change" in app.screen


def test_questions_that_are_all_sent_at_once_gain_nothing_from_a_mark(tmp_path):
    assert Recorded(tmp_path, chats=4).actions
    file = tmp_path / "app.tare"
    file.write_bytes(re.sub(rb'"seconds":[^,]+', b'"seconds":3600', file.read_bytes()))
    assert not [x for x in audit([file], replay=False).actions if x.tokens]


def test_a_recording_that_begins_with_a_warm_cache_keeps_its_marks(tmp_path):
    app = Recorded(tmp_path, warm=True, chats=2, idle_tools=5, system_mark=MARK)
    assert app.actions.keys() == {"unused-context"}
    assert app.promised("unused-context") < 30


def test_a_moving_window_is_named_and_its_end_is_not_marked(tmp_path):
    app = Recorded(tmp_path, rules=5, turns=20, window=4, words=150)
    assert app.actions.keys() == {"cache-lost"} and "moving window" in app.screen
    assert app.actions["cache-lost"].saving_usd is None
    assert "cache_control" not in render(app.result)
    assert app.replayed(request_mark=MARK) < 0


def test_a_moving_window_that_marks_its_end_is_told_to_mark_only_the_system_prompt(tmp_path):
    app = Recorded(tmp_path, turns=20, window=4, words=150, request_mark=MARK)
    [paste] = app.pasted("cache-off")
    assert "mark only the system prompt" in app.screen
    saved = app.replayed(request_mark={}, system_mark=system_mark(paste))
    assert saved == approx(app.promised("cache-off"), abs=2)


@pytest.mark.parametrize("marks", [{}, {"system_mark": MARK}])
def test_tools_that_are_never_called_are_priced(tmp_path, marks):
    app = Recorded(tmp_path, chats=10, idle_tools=20, **marks)
    [step] = app.actions["unused-context"].steps
    assert "20 of 21 tools never called" in app.screen
    saved = app.replayed(left_out=step.paste.split())
    assert saved == approx(app.promised("unused-context"), abs=4)


def test_idle_tools_stay_if_the_prompt_would_be_too_short_to_cache(tmp_path):
    app = Recorded(tmp_path, rules=50, chats=30, idle_tools=3, system_mark=MARK)
    [step] = app.actions["unused-context"].steps
    assert (step.brief, step.paste) == ("keep them", "") and "never called" not in app.screen


@pytest.mark.parametrize("habits", [{"system_mark": MARK}, {"model": "gpt-5"}, {}])
def test_a_clock_in_the_system_prompt_is_named(tmp_path, habits):
    app = Recorded(tmp_path, chats=10, clock="system", **habits)
    assert "line 2" in app.screen
    pasted = app.pasted("cache-lost")
    needed = {"system_mark": system_mark(pasted[0])} if pasted else {}
    assert bool(needed) == (not habits)
    assert app.replayed(clock="message", **needed) == approx(app.promised("cache-lost"), abs=2)


def test_a_clock_is_found_in_a_prompt_that_repeats_itself(tmp_path):
    app = Recorded(
        tmp_path, chats=5, clock="system", text="Be kind to all. " * 800, system_mark=MARK
    )
    assert app.replayed(clock="message") == approx(app.promised("cache-lost"), abs=2)


def test_tools_in_changing_order_are_named(tmp_path):
    app = Recorded(tmp_path, chats=6, idle_tools=2, shuffled=True, system_mark=MARK)
    assert "sort the tools by name" in app.screen
    assert app.replayed(shuffled=False) == approx(app.promised("cache-lost"), abs=1)


def test_a_model_without_a_price_gets_the_advice_and_no_dollars(tmp_path):
    app = Recorded(tmp_path, chats=10, model="claude-home-made")
    assert app.actions["cache-off"].saving_usd is None
    assert "mark the system prompt" in app.screen and "$" not in render(app.result)
