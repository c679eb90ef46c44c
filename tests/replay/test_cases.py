"""Changes that once passed the gate by mistake, and harmless ones that must still pass."""

import base64
import json
import subprocess
import sys
import tracemalloc

import pytest

from tare import api
from tare.conversation import Usage
from tare.gateway import Call, RawReply, Reply, read_request, refusal, server
from tare.gateway.recording import read_recording
from tare.gateway.recording.packing import KeptRequests
from tare.gateway.recording.rows import ExchangeRow, ExitRow
from tare.gateway.recording.writing import new_recording
from tare.replay.report import layout
from tare.reporting import to_screen
from tests.checks import ROOT, code_blocks
from tests.gateway.recording.accepting import accepted_runs, append_run
from tests.golden import check_golden
from tests.replay.posting import CHAT, GEMINI, MESSAGES, RESPONSES, Post

pytestmark = pytest.mark.slow

MARK = {"cache_control": {"type": "ephemeral"}}
BREAKPOINT = {"prompt_cache_breakpoint": {"mode": "explicit"}}
QUESTION = "Where is the parcel of ticket 4711?"


def prose(lines):
    return " ".join(f"Rule {n}: item {n * 37 % 911} goes to shelf {n % 53}." for n in range(lines))


def text(words, kind="text", **more):
    return {"type": kind, "text": words, **more}


def user(content=QUESTION, **more):
    return {"role": "user", "content": content, **more}


def claude(*messages, **fields):
    body = {"model": "claude-sonnet-4-5", "max_tokens": 500, "messages": [*messages] or [user()]}
    return Post(MESSAGES, body | fields)


def chat(*messages, **fields):
    return Post(CHAT, {"model": "gpt-4.1", "messages": [*messages] or [user()], **fields})


def responses(*items, **fields):
    return Post(RESPONSES, {"model": "gpt-5", "input": [*items] or [user()], **fields})


def gemini(*parts, **fields):
    return Post(GEMINI, {"contents": [{"role": "user", "parts": [text_part(), *parts]}], **fields})


def text_part():
    return {"text": QUESTION}


def questions(ask, count=4):
    return [ask(user(f"What about crate{n}?")) for n in range(count)]


def picture(**more):
    return user([text(QUESTION), {"type": "image_url", "image_url": {"url": "a.png", **more}}])


def document(words):
    source = {"type": "text", "media_type": "text/plain", "data": words}
    return {"type": "document", "source": source}


def text_file(words):
    return base64.b64encode(words.encode()).decode()


def tool(name="find", **more):
    return {"name": name, "description": "Finds it.", "input_schema": {"type": "object"}, **more}


@pytest.mark.parametrize(
    ("before", "after", "field"),
    [
        (
            chat(reasoning={"effort": "none"}),
            chat(reasoning={"effort": "high"}),
            "reasoning.effort",
        ),
        (responses(prompt={"id": "a"}), responses(prompt={"id": "b"}), "prompt.id"),
        (gemini(), gemini(cached_content="cachedContents/a"), "cachedContent"),
        (
            claude(),
            claude(context_management={"edits": [{"type": "compact"}]}),
            "context_management.edits.type",
        ),
        (claude(), claude(mcp_servers=[{"name": "wiki"}]), "mcp_servers.name"),
        (chat(), chat(web_search_options={}), "web_search_options"),
        (responses(), responses(tools=[{"type": "web_search"}]), "tools.web_search"),
        (gemini(), gemini(tools=[{"google_search": {}}]), "tools.googleSearch"),
        (
            claude(tools=[{"type": "web_search_1", "name": "web_search", "max_uses": 1}]),
            claude(tools=[{"type": "web_search_1", "name": "web_search", "max_uses": 9}]),
            "tools.web_search_1.max_uses",
        ),
        (responses(), responses(text={"verbosity": "high"}), "text.verbosity"),
        (chat(picture()), chat(picture(detail="high")), "messages.content.image_url.detail"),
        (chat(picture()), chat(picture(url="b.png")), "messages.content.image_url.url"),
        (chat(), chat(picture()), "messages.content.image_url"),
        (responses(), responses(reasoning={"mode": "pro"}), "reasoning.mode"),
        (
            claude(),
            claude(user(), {"role": "system", "content": [], "output_config": {"effort": "max"}}),
            "messages.output_config.effort",
        ),
        (chat(), chat(service_tier="scale"), "service_tier"),
        (claude(stop_sequences=["END"]), claude(), "stop_sequences"),
        (responses(), responses(previous_response_id="resp_old"), "previous_response_id"),
        (
            claude(),
            claude()._replace(headers={"anthropic-beta": "context-1m"}),
            "anthropic-beta.context-1m",
        ),
        (
            chat()._replace(path=f"/openai/deployments/small{CHAT}"),
            chat()._replace(path=f"/openai/deployments/large{CHAT}"),
            "path",
        ),
        (chat(), chat()._replace(variable="OPENROUTER_API_BASE"), "provider"),
    ],
)
def test_what_cannot_be_weighed_diverges_by_name_until_the_user_vouches(
    posting, before, after, field
):
    result = posting.record([before]).replay([after])
    assert (result.verdict, [x.field for x in result.divergences]) == ("diverged", [field])
    screen = " ".join(to_screen(layout(result)).split())
    assert f"The field {field} changed" in screen and f"--ignore-field {field}" in screen
    vouched = posting.replay([after], ignore_fields=[field])
    assert vouched.verdict != "diverged" and field in vouched.ignored_fields
    assert "ignored as you asked" in api.report(vouched)


def test_the_manual_shows_what_a_changed_field_prints(posting):
    result = posting.record([responses()]).replay([responses(reasoning={"summary": "auto"})])
    guide = ROOT / "docs/replay.md"
    [shown] = [x for x in code_blocks(guide.read_text(), "console") if "reasoning.summary" in x]
    check_golden(guide, guide.read_text().replace(shown, f"{to_screen(layout(result)).rstrip()}\n"))


def test_an_ignored_field_excuses_only_itself_by_any_part_of_its_path(posting):
    posting.record([responses()])
    after = [responses(reasoning={"summary": "auto", "effort": "high"})]
    for name in "summary", "reasoning.summary", "$.Reasoning.summary":
        assert [x.field for x in posting.replay(after, ignore_fields=[name]).divergences] == [
            "reasoning.effort"
        ]
    assert posting.replay(after, ignore_fields=["reason"]).verdict == "diverged"
    assert posting.replay(after, ignore_fields=["reasoning"], accept=True).verdict == "same"
    assert posting.replay(after).verdict == "same"
    with pytest.raises(api.InputError, match="needs a field's name"):
        posting.replay(after, ignore_fields=[""])


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            chat(max_tokens=99, stop="END"),
            chat(
                user([text(QUESTION)], name=None),
                max_completion_tokens=999,
                stop=["END"],
                n=1,
                tools=[],
                logprobs=None,
                service_tier="auto",
                parallel_tool_calls=True,
                response_format={"type": "text"},
                temperature=0.2,
                user="ann",
                metadata={"run": "7"},
                prompt_cache_key="a",
            ),
        ),
        (chat(picture()), chat(picture(detail="auto"))),
        (responses(), responses(text={"format": {"type": "text"}}, reasoning={}, store=False)),
        (responses(), responses(input=QUESTION)),
        (
            gemini(generationConfig={"thinkingConfig": {"thinkingBudget": 5}}),
            gemini(generation_config={"thinking_config": {"thinking_budget": 5.0}, "top_p": 1}),
        ),
        (
            claude(output_format={"type": "json_schema", "schema": {"a": 1}}),
            claude(output_config={"format": {"schema": {"a": 1}, "type": "json_schema"}}),
        ),
        (chat(), chat()._replace(variable="OPENAI_API_BASE")),
        (claude(), claude()._replace(path="/messages", headers={"user-agent": "newer"})),
    ],
)
def test_another_spelling_and_the_free_fields_are_the_same(posting, before, after):
    result = posting.record([before]).replay([after])
    assert (result.verdict, result.change_per_cent, result.text_changed) == ("same", 0, False)


def signed_turns(count):
    thought = {"type": "thinking", "thinking": ""}
    return [
        message
        for n in range(count)
        for message in (
            user(prose(20)),
            {"role": "assistant", "content": [thought | {"signature": f"s{n}"}, text("Noted.")]},
        )
    ]


def test_a_dropped_turn_or_tool_takes_its_fields_along_but_a_dropped_signature_does_not(posting):
    tools = [tool(), tool("other", strict=True)]
    posting.record([claude(*signed_turns(3), user(), tools=tools)])
    assert (
        posting.replay([claude(*signed_turns(3)[4:], user(), tools=tools[:1])]).verdict == "cheaper"
    )
    more = [*tools, tool("third", strict=True)]
    assert posting.replay([claude(*signed_turns(3), user(), tools=more)]).verdict == "same"
    unsigned = signed_turns(3)
    del unsigned[-1]["content"][0]
    [sign] = posting.replay([claude(*unsigned, user(), tools=tools)]).divergences
    assert sign.field == "messages.content.signature"


def with_system(*blocks, ask=claude, **fields):
    if ask is claude:
        return questions(lambda said: claude(said, system=[*blocks], **fields))
    return questions(lambda said: ask({"role": "system", "content": [*blocks]}, said, **fields))


def tool_loop(calls, system):
    """Four turns, each with that many parallel calls."""
    messages, posts = [user()], []
    for turn in range(4):
        posts.append(claude(*messages, system=system(turn), **MARK))
        ids = [f"t{turn}_{n}" for n in range(calls)]
        uses = [{"type": "tool_use", "id": x, "name": "find", "input": {"at": x}} for x in ids]
        results = [{"type": "tool_result", "tool_use_id": x, "content": x} for x in ids]
        messages += [{"role": "assistant", "content": uses}, user(results)]
    return posts


EXPLICIT = {"model": "gpt-5.6-sol", "prompt_cache_options": {"mode": "explicit"}}
THOUGHT = {"role": "assistant", "content": "So.", "reasoning_content": prose(50)}


@pytest.mark.parametrize(
    ("before", "after", "why"),
    [
        (
            [chat(user(), {**THOUGHT, "reasoning_content": None}, user())],
            [chat(user(), THOUGHT, user())],
            "history",
        ),
        (
            [responses(model="claude-sonnet-4-5", instructions=prose(200), **MARK)] * 4,
            [responses(model="claude-sonnet-4-5", instructions=prose(200))] * 4,
            "no longer marked",
        ),
        *(
            (
                tool_loop(calls, lambda _: prose(200)),
                tool_loop(calls, lambda turn: f"It is 09:41:0{turn}. {prose(200)}"),
                "system prompt breaks the cache",
            )
            for calls in (9, 10, 25)
        ),
        (
            with_system(text(prose(200), **BREAKPOINT), ask=chat, **EXPLICIT),
            with_system(text(prose(200)), ask=chat, **EXPLICIT),
            "no longer marked",
        ),
        (
            with_system(text(prose(200), **BREAKPOINT), ask=chat, model="gpt-5.6-sol"),
            with_system(text(prose(200)), ask=chat, model="gpt-5.6-sol"),
            "marks cover less",
        ),
        (
            with_system(text(prose(200), **BREAKPOINT), ask=chat, **EXPLICIT),
            with_system(
                text(prose(200), **BREAKPOINT),
                ask=chat,
                **EXPLICIT | {"prompt_cache_options": {"mode": "explicit", "ttl": "12h"}},
            ),
            "kept for longer",
        ),
        (
            with_system(text(prose(200)), ask=chat),
            [
                Post(x.path, x.body | {"prompt_cache_key": f"random{n}"})
                for n, x in enumerate(with_system(text(prose(200)), ask=chat))
            ],
            "prompt_cache_key varies",
        ),
        (
            [responses(model="gpt-6.2-sol")],
            [responses(model="gpt-6.2-sol", service_tier="ultrafast")],
            "ultrafast for standard",
        ),
        (
            [claude(user([document(prose(5)), text(QUESTION)]))],
            [claude(user([document(prose(300)), text(QUESTION)]))],
            "messages grew",
        ),
        (
            [claude(system=prose(100))],
            [claude(user([document(prose(400)), text(QUESTION)]))],
            "messages grew",
        ),
        (
            *(
                [gemini({"inline_data": {"mime_type": "text/plain", "data": text_file(prose(n))}})]
                for n in (5, 300)
            ),
            "messages grew",
        ),
        (
            *(
                [responses(user([{"type": "input_file", "file_data": data}]))]
                for data in (f"data:text/csv;base64,{text_file(prose(n))}" for n in (5, 300))
            ),
            "messages grew",
        ),
        (
            [claude(tools=[tool()])],
            [claude(tools=[tool(input_examples=[{"note": prose(750)}])])],
            "definitions grew",
        ),
        ([chat(model="gpt-4.1-mini")], [chat()], "Another model"),
        (
            *(
                [chat(user(QUESTION * n))._replace(variable="OPENROUTER_API_BASE")]
                for n in (1, 1000)
            ),
            "messages grew",
        ),
    ],
)
def test_what_can_be_weighed_is_dearer_with_its_cause(posting, before, after, why):
    result = posting.record(before).replay(after)
    assert (result.verdict, result.divergences) == ("dearer", ())
    assert why in result.causes[0].text
    assert ("if the replies stay as long" in api.report(result)) == result.text_changed
    assert posting.replay(before).change_per_cent == 0


def cached(total, count=4, model=""):
    """The replies of a provider that wrote `total` tokens once, and then read them."""
    usages = [Usage(10, cache_write=total, output=5), *[Usage(10, cache_read=total, output=5)] * 9]
    return [Reply("Noted.", usage=x, model=model) for x in usages[:count]]


def test_marks_count_on_a_prompt_that_only_the_provider_finds_long_enough(posting):
    result = posting.record(with_system(text(prose(50), **MARK)), cached(1300)).replay(
        with_system(text(prose(50)))
    )
    assert (result.verdict, result.old.prompt_tokens) == ("dearer", 4 * 1310)
    assert result.old.parts["system-prompt"] < 4 * 1024


@pytest.mark.parametrize("answered", ["claude-sonnet-4-5-20250929", "support-prod"])
def test_a_deployment_has_the_prices_and_the_cache_of_the_model_that_answered(posting, answered):
    before, after = (
        with_system(text(prose(200), **mark), ask=chat, model="support-prod") for mark in (MARK, {})
    )
    result = posting.record(before, cached(3000, model=answered)).replay(after)
    assert (result.verdict, result.old.models) == ("dearer", {answered: 4})
    assert bool(result.old.cost_usd) == answered.startswith("claude")


def test_a_changed_prompt_cannot_pass_a_cache_that_tare_does_not_understand(posting):
    def asking(system):
        return with_system(text(system), ask=chat, model="gemini-3-pro-preview")

    posting.record(asking(prose(100)), cached(1500))  # below this model's smallest prefix
    assert posting.replay(asking(prose(100))).verdict == "same"
    [sign] = posting.replay(asking(f"At 9. {prose(100)}")).divergences
    assert sign.id == "unknown-cache"
    assert posting.replay(asking(prose(900))).verdict == "dearer"


def test_a_cache_that_was_warm_at_the_start_is_no_alarm(posting):
    warm = cached(3000, 5)[1:]
    result = posting.record(with_system(text(prose(200), **MARK)), warm).replay(
        with_system(text(f"Be kind. {prose(200)}", **MARK))
    )
    assert (result.verdict, result.text_changed) == ("same", True)


def test_a_shorter_lifetime_meets_the_recordings_own_pauses(posting):
    hour = {"cache_control": {"type": "ephemeral", "ttl": "1h"}}
    posting.record(with_system(text(prose(200), **hour)))
    shorter = with_system(text(prose(200), **MARK))
    assert posting.replay(shorter).verdict == "cheaper"
    rows = [json.loads(line) for line in posting.recording.read_text().splitlines()]
    for row in (x for x in rows if x["type"] == "exchange"):
        row["started"] += 600 * row["number"]
    posting.recording.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    assert posting.replay(shorter).verdict == "dearer"


def test_sixty_more_words_are_little_beside_what_a_web_search_added(posting):
    def asking(system):
        return [responses(instructions=system, tools=[{"type": "web_search"}])]

    posting.record(asking("Be brief."), [Reply("Noted.", usage=Usage(7000, output=60))])
    result = posting.replay(asking("Be brief." + " word" * 60))
    assert (result.old.prompt_tokens, result.new.prompt_tokens) == (7000, 7060)
    assert (result.verdict, result.change_per_cent) == ("same", pytest.approx(0.8, abs=0.05))


@pytest.mark.parametrize(("counted", "anchored"), [(1, False), (2000, True), (4000, True)])
def test_new_input_is_the_recorded_count_moved_by_the_estimate(posting, counted, anchored):
    before, after = (chat(user(prose(200)), user(QUESTION + " word" * n)) for n in (0, 500))
    result = posting.record([before], [Reply("So.", usage=Usage(counted, output=1))]).replay(
        [after]
    )
    assert (result.old.prompt_tokens == counted) == anchored
    assert result.new.prompt_tokens - result.old.prompt_tokens == pytest.approx(500, abs=1)


def held(make, **first):
    """Three turns as they are sent whole, and the new messages of each."""
    said = [user(f"Question {n} on {prose(30)}") for n in range(3)]
    noted = {"role": "assistant", "content": "Noted."}
    whole = [make(*[y for x in said[:n] for y in (x, noted)], said[n], **first) for n in range(3)]
    return whole, said


@pytest.mark.parametrize("recorded_in_thread", [True, False])
def test_history_in_a_thread_costs_what_it_does_when_sent_whole(posting, recorded_in_thread):
    fixed = {"system": [text(prose(200), **MARK)], "tools": [tool()]}
    whole, said = held(claude, **fixed)
    threaded = [claude(said[0], thread={"type": "create"}, **fixed)] + [
        claude(said[n], thread={"type": "continue", "previous_message_id": f"msg_{n - 1}"})
        for n in (1, 2)
    ]
    threaded = [x._replace(headers={"anthropic-beta": "message-threads-1"}) for x in threaded]
    before, after = (threaded, whole) if recorded_in_thread else (whole, threaded)
    result = posting.record(before, [Reply("Noted.", id=f"msg_{n}") for n in range(3)]).replay(
        after
    )
    assert (result.verdict, result.new) == ("same", result.old)
    assert result.old.cache_read_tokens > 5000


def test_text_in_a_conversation_is_charged_again_in_each_later_turn(posting):
    _, said = held(responses)
    before = [responses(x, conversation="conv_1") for x in said]
    after = [
        responses(user(said[0]["content"] + " word" * 100), conversation="conv_1"),
        *before[1:],
    ]
    result = posting.record(before).replay(after)
    assert result.new.prompt_tokens - result.old.prompt_tokens == pytest.approx(300, abs=3)


JUDGE = chat({"role": "system", "content": "Grade the answer."}, user(f"{QUESTION} Noted."))
FIVE = [text(f"{prose(20)} {n}", **MARK) for n in range(5)]
HOUR = text("Be kind.", cache_control={"type": "ephemeral", "ttl": "1h"})


@pytest.mark.parametrize(
    ("before", "after", "expected", "words"),
    [
        ([chat()], [chat(), JUDGE], "no-match", "another has taken"),
        ([chat()], [JUDGE, chat()], "no-match", "another has taken"),
        ([chat()], [chat(), chat(reasoning_effort="high")], "no-match", "another has taken"),
        ([claude(system=FIVE[:4])], [claude(system=FIVE)], "refused", "more than 4 cache marks"),
        ([claude(system=FIVE[:4])], [claude(system=FIVE[:4], **MARK)], "refused", "more than 4"),
        ([claude(system=FIVE[:1])], [claude(system=[FIVE[0], HOUR])], "refused", "for an hour"),
        ([chat(max_tokens=3)], [chat(max_tokens=900)], "output-limit", "had hit"),
        ([chat(max_tokens=3)], [chat()], "output-limit", "had hit"),
        ([chat(user(prose(99)))], [chat(user(prose(99)), model="gpt-5")], "model", "to gpt-5"),
        (
            [claude(model="claude-opus-4-6")],
            [claude(model="claude-opus-4-8")],
            "model",
            "to claude-opus-4-8",
        ),
        ([chat()], [chat(service_tier="ultrafast")], "unpriced-tier", "service_tier"),
        ([chat()], [responses()], "no-match", "API, Responses; they use Chat Completions"),
        ([chat()], [chat(stream=True)], "no-match", "now asks for a stream"),
    ],
)
def test_a_divergence_names_its_one_cause(posting, before, after, expected, words):
    [found] = posting.record(before).replay(after).divergences
    assert (found.id, words in found.text) == (expected, True), found


@pytest.mark.parametrize(("status", "verdict"), [(400, "diverged"), (429, "same")])
def test_a_refused_request_that_changed_might_now_be_paid_for(posting, status, verdict):
    posting.record([chat(user(prose(99))), claude()], [refusal(status, "no")])
    assert posting.replay([chat(user(prose(99))), claude()]).verdict == "same"
    assert posting.replay([chat(user(prose(50))), claude()]).verdict == verdict


def test_pinning_the_model_that_answered_is_no_change(posting):
    posting.record([chat()], [Reply("So.", model="gpt-4.1-2025-04-14")])
    assert posting.replay([chat(model="gpt-4.1-2025-04-14")]).verdict == "same"


def test_a_deferred_tool_that_the_provider_loaded_is_weighed(posting):
    before, after = (
        [claude(tools=[tool(defer_loading=True, description=prose(n))])] for n in (1, 100)
    )
    posting.record(before, [Reply(calls=(Call("find", {}),))])
    assert posting.replay(after).verdict == "dearer"


def test_an_app_that_answers_from_its_own_cache_is_told_so(posting):
    [sign] = posting.record([chat()]).replay([]).divergences
    assert "a cache of its own" in sign.text


def test_a_request_over_the_size_limit_is_named(posting, monkeypatch):
    posting.record([chat()])
    monkeypatch.setattr(server, "MAX_BODY_BYTES", 1000)
    assert [x.id for x in posting.replay([chat(user(prose(50)))]).divergences] == ["too-large"]


def embed(*texts, model="text-embedding-3-small", **fields):
    return Post("/embeddings", {"model": model, "input": [*texts], **fields})


def embedder(method, path, body):
    asked = json.loads(body)
    if "input" not in asked:
        return RawReply(200, "application/json", b'{"id": "done"}')
    data = [{"index": n, "embedding": [len(x)]} for n, x in enumerate(asked["input"])]
    whole = {"model": asked["model"], "data": data, "usage": {"prompt_tokens": 5000 * len(data)}}
    return RawReply(200, "application/json", json.dumps(whole).encode())


def test_embeddings_are_matched_by_text_in_any_batches_and_charged_each_time(posting):
    posting.record([chat(), embed("a", "bb"), embed("ccc")], others=embedder)
    result = posting.replay([chat(), embed("bb"), embed("ccc", "a", encoding_format="float")])
    assert [x["embedding"] for x in posting.last_reply["data"]] == [[3], [1]]
    assert (result.verdict, result.new.embedded_tokens) == (
        "same",
        {"text-embedding-3-small": 15000},
    )
    twice = [chat(), *[embed("a", "bb"), embed("ccc")] * 2]
    result = posting.replay(twice, accept=True)
    assert (result.verdict, result.causes[0].id) == ("dearer", "embeddings")
    assert result.new.cost_usd - result.old.cost_usd == pytest.approx(15000 * 0.02 / 1e6)
    assert posting.replay(twice).verdict == "same"


@pytest.mark.parametrize(
    ("model", "after", "expected"),
    [
        ("text-embedding-3-small", [embed("a", "new")], "no-match"),
        ("text-embedding-3-small", [embed("a", model="text-embedding-3-large")], "model"),
        ("text-embedding-3-small", [embed("a", dimensions=64)], "setting"),
        ("text-embedding-3-small", [], "unused-reply"),
        ("house-embedder", [embed("a", model="house-embedder")] * 2, "unpriced-model"),
    ],
)
def test_embeddings_that_cannot_be_priced_diverge(posting, model, after, expected):
    posting.record([chat(), embed("a", model=model)], others=embedder)
    assert posting.replay([chat(), embed("a", model=model)]).verdict == "same"
    assert posting.replay([chat(), *after]).divergences[0].id == expected


def test_an_api_that_tare_cannot_read_passes_only_unchanged(posting):
    def draw(**fields):
        return Post("/images/generations", {"prompt": "A shoe", "size": "small", **fields})

    posting.record([chat(), draw()], others=embedder)
    same = posting.replay([chat(), Post(draw().path, dict(reversed(draw(user="u").body.items())))])
    assert (same.verdict, posting.last_reply) == ("same", {"id": "done"})
    assert "Not weighed: `POST /images/generations`" in api.report(same)
    for after in [draw(size="large")], [draw(), draw()], [draw(), Post("/videos", {})]:
        assert [x.id for x in posting.replay([chat(), *after]).divergences] == ["unread-request"]
    assert [x.id for x in posting.replay([chat()]).divergences] == ["unused-reply"]


@pytest.mark.parametrize(
    "path", [f"{MESSAGES}/count_tokens", "/responses/input_tokens", "/v1/models/m:countTokens"]
)
def test_counting_tokens_is_free(posting, path):
    assert posting.record([chat()]).replay([chat(), Post(path, chat().body)]).verdict == "same"
    assert min(posting.last_reply.values()) > 0


def test_a_recording_of_release_0_2_0_replays(tmp_path):
    """Its accepted run has only its first request, so that row is left out."""
    lines = (ROOT / "tests/released/0.2.0/four-apis.tare").read_bytes().splitlines(keepends=True)
    command = [sys.executable, "-m", "tests.gateway.recording.four_apis"]
    for kept, verdict in (lines, "dearer"), (lines[:-1], "same"):
        (recording := tmp_path / "old.tare").write_bytes(b"".join(kept))
        argv = [sys.executable, "-m", "tare", "replay", recording, "--json", "--out"]
        argv += [tmp_path / f"{verdict}.json", "--", *command]
        run = subprocess.run(argv, cwd=ROOT, capture_output=True, check=False)
        assert json.loads(run.stdout)["verdict"] == verdict, run.stdout


def long_chat(turns, result):
    messages = [user()]
    for turn in range(turns):
        yield read_request(MESSAGES, json.dumps(claude(*messages).body).encode())
        messages += [
            {"role": "assistant", "content": f"{turn} {prose(5)}"},
            user(f"{turn}{result}"),
        ]


def accepting(path, turns):
    """The bytes that an accepted run holds in memory, and those that it adds to the file."""
    with new_recording(path) as writer:
        for number, request in enumerate(long_chat(turns, prose(5))):
            row = ExchangeRow(number=number, started=1, method="POST", path=MESSAGES)
            writer.exchange(row, request.body)
        writer.write(ExitRow(0))
    before, kept = path.stat().st_size, KeptRequests()
    tracemalloc.start()
    for place, request in enumerate(long_chat(turns, prose(6))):
        kept.add(request, place)
    memory, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    append_run(path, [kept])
    [accepted] = accepted_runs(read_recording(path))
    assert [x.body for x, _ in accepted] == [x.body for x in long_chat(turns, prose(6))]
    return memory, path.stat().st_size - before


def test_accepting_four_times_the_turns_takes_about_four_times_the_room(tmp_path):
    short, long = (accepting(tmp_path / f"{turns}.tare", turns) for turns in (50, 200))
    assert long[0] < 6 * short[0] and long[1] < 5 * short[1], (short, long)
