import json

import anthropic
import openai

from tare.gateway import Reply, read_request, serve
from tare.gateway.metering import in_context

LONG = "word " * 2000


def test_anthropics_cache_needs_a_mark_and_an_unchanged_prefix():
    def usage(text, **mark):
        system = [{"type": "text", "text": text, **mark}]
        ask = [{"role": "user", "content": "Go"}]
        counts = client.messages.create(
            model="claude-sonnet-4-5", max_tokens=9, system=system, messages=ask
        ).usage
        return (
            counts.input_tokens,
            counts.cache_creation_input_tokens,
            counts.cache_read_input_tokens,
        )

    mark = {"cache_control": {"type": "ephemeral"}}
    with (
        serve(lambda request: Reply("ok"), cache=True) as gateway,
        anthropic.Anthropic(base_url=gateway.url, api_key="dummy") as client,
    ):
        assert usage(LONG) == (2002, 0, 0)
        assert usage(LONG, **mark) == (1, 2001, 0)
        assert usage(LONG, **mark) == (1, 0, 2001)
        assert usage(f"9 {LONG}", **mark) == (1, 2002, 0)


def test_context_under_a_previous_response_counts_but_its_instructions_do_not():
    with (
        serve(lambda request: Reply("ok"), cache=True) as gateway,
        openai.OpenAI(base_url=gateway.url, api_key="dummy") as client,
    ):
        first = client.responses.create(model="gpt-4o", instructions="Be brief", input=LONG)
        second = client.responses.create(model="gpt-4o", input="Go", previous_response_id=first.id)
        with client.responses.stream(
            model="gpt-4o", input="Go", previous_response_id=second.id
        ) as x:
            third = x.get_final_response()
    assert [x.usage.input_tokens for x in (first, second, third)] == [2003, 2003, 2005]
    assert (third.usage.input_tokens_details.cached_tokens, third.output_text) == (2003, "ok")


def test_a_deferred_tool_enters_the_context_where_it_is_found():
    found = {"type": "tool_result", "content": [{"type": "tool_reference", "tool_name": "b"}]}
    body = {
        "tools": [{"name": name, "defer_loading": True} for name in "ab"],
        "messages": [
            {"role": "user", "content": "Use a or b"},
            {"role": "user", "content": [found]},
        ],
    }
    pieces = in_context(read_request("/messages", json.dumps(body).encode()).prompt)
    assert [(x.kind, x.name) for x in pieces] == [("user", ""), ("tool", "b"), ("result", "")]
