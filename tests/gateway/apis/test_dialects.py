import json
from dataclasses import replace

import pytest

from tare.conversation import Usage
from tare.gateway import Call, Pacing, Piece, RawReply, Reply, read_reply, read_request, write_reply
from tare.gateway.apis import EVENTS, openai, write_chunks

SCHEMA = {"type": "object"}
TOOL = {"name": "t", "description": "d"}
FUNCTION = {"name": "t", "arguments": '{"a": 1}'}
BODIES = {
    "/v1/messages": {
        "model": "m",
        "max_tokens": 9,
        "system": [{"type": "text", "text": "Be brief."}],
        "tools": [{**TOOL, "input_schema": SCHEMA}],
        "messages": [
            {"role": "user", "content": "Go."},
            {
                "role": "assistant",
                "content": [{"type": "tool_use", "id": "1", "name": "t", "input": {"a": 1}}],
            },
            {
                "role": "user",
                "content": [{"type": "tool_result", "tool_use_id": "1", "content": "{}"}],
            },
        ],
    },
    "/v1/chat/completions": {
        "model": "m",
        "max_completion_tokens": 9,
        "stream_options": {"include_usage": True},
        "tools": [{"type": "function", "function": {**TOOL, "parameters": SCHEMA}}],
        "messages": [
            {"role": "developer", "content": "Be brief."},
            {"role": "user", "content": [{"type": "text", "text": "Go."}]},
            {
                "role": "assistant",
                "content": None,
                "tool_calls": [{"id": "1", "function": FUNCTION}],
            },
            {"role": "tool", "tool_call_id": "1", "content": "{}"},
        ],
    },
    "/responses": {
        "model": "m",
        "max_output_tokens": 9,
        "instructions": "Be brief.",
        "tool_choice": "auto",
        "tools": [{"type": "function", **TOOL, "parameters": SCHEMA}],
        "input": [
            {"role": "user", "content": [{"type": "input_text", "text": "Go."}]},
            {"type": "function_call", "id": "fc_1", "call_id": "1", **FUNCTION},
            {"type": "function_call_output", "call_id": "1", "output": "{}"},
        ],
    },
    "/v1beta/models/m:generateContent": {
        "generation_config": {"maxOutputTokens": 9},
        "systemInstruction": {"parts": [{"text": "Be brief."}]},
        "tools": [{"functionDeclarations": [{**TOOL, "parameters_json_schema": SCHEMA}]}],
        "contents": [
            {"role": "user", "parts": [{"text": "Go."}]},
            {
                "role": "model",
                "parts": [{"functionCall": {"id": "1", "name": "t", "args": {"a": 1}}}],
            },
            {"role": "user", "parts": [{"functionResponse": {"id": "1", "response": {}}}]},
        ],
    },
}
each_api = pytest.mark.parametrize("path", BODIES)
CALLS = Call("t", {"a": "é\n"}), Call("u", {})


def asked(path="/v1/messages", stream=False, **fields):
    body = json.dumps(BODIES[path] | {"stream": stream} | fields).encode()
    return read_request(path.replace(":g", ":streamG") if stream else path, body)


@each_api
def test_one_conversation_reads_the_same_in_every_api(path):
    prompt = asked(path).prompt
    assert prompt.pieces == (
        Piece("tool", '{"name":"t","description":"d","input_schema":{"type":"object"}}', "t"),
        Piece("system", "Be brief."),
        Piece("user", "Go."),
        Piece("call", '{"a":1}', "t", "1"),
        Piece("result", "{}", "", "1"),
    )
    assert (prompt.model, prompt.max_output, prompt.settings, prompt.turn) == ("m", 9, {}, 1)


@each_api
@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("reply", [Reply("so"), Reply(calls=CALLS), Reply("so", CALLS), Reply()])
def test_what_is_written_is_read_back(path, stream, reply):
    request, usage = asked(path, stream), Usage(input=5, cache_read=70, output=3)
    read = read_reply(request.api, write_reply(request, replace(reply, usage=usage)))
    assert (read, read.usage, read.model) == (reply, usage, "m")
    assert read.stop == ("tool_use" if reply.calls else "end_turn")


@each_api
def test_a_paced_stream_has_a_chunk_for_each_text_and_is_incomplete_without_the_last(path):
    request = asked(path, stream=True)
    reply = Reply("one two three", CALLS, pacing=Pacing(("one", " two", " three")))
    chunks = list(write_chunks(request, reply))
    assert [b' two"' in chunk for chunk in chunks[:2]] == [False, True]
    assert len(chunks) == 3
    assert read_reply(request.api, RawReply(200, EVENTS, b"".join(chunks))) == reply
    with pytest.raises(ValueError, match=r"ended before|incomplete"):
        read_reply(request.api, RawReply(200, EVENTS, b"".join(chunks[:2])))


@pytest.mark.parametrize("stream", [False, True])
def test_a_custom_tools_input_is_free_text(stream):
    request = asked("/responses", stream)
    reply = Reply(calls=(Call("exec", {"input": "{}"}, free_text=True),))
    raw = write_reply(request, reply)
    assert b'"type":"custom_tool_call","input":"{}"' in raw.body
    assert read_reply("responses", raw) == reply


def test_a_mark_is_no_part_of_the_text():
    image = {"type": "image", "source": {"data": "A" * 999}}
    hour = {"cache_control": {"type": "ephemeral", "ttl": "1h"}}
    messages = [{"role": "user", "content": [image | hour, image]}]
    first, second = asked(messages=messages, cache_control={"type": "x"}).prompt.of("media")
    assert (first.cache_seconds, second.cache_seconds) == (3600, 300)
    assert first.text == second.text
    assert len(first.text) == 16


@pytest.mark.parametrize(
    ("path", "fields", "setting"),
    [
        ("/v1/messages", lambda x: {"output_config": {"effort": "low", "format": x}}, "effort"),
        ("/v1/chat/completions", lambda x: {"n": 2, "response_format": {"json_schema": x}}, "n"),
        ("/responses", lambda x: {"tool_choice": "none", "text": {"format": x}}, "tool_choice"),
        (
            "/v1beta/models/m:generateContent",
            lambda x: {"generation_config": {"responseSchema": x["schema"], "candidateCount": 2}},
            "n",
        ),
    ],
)
def test_settings_and_the_outputs_schema(path, fields, setting):
    prompt = asked(path, **fields({"schema": {"properties": {"city": {}}}})).prompt
    assert (list(prompt.settings), prompt.output_fields) == ([setting], ("city",))
    assert prompt.tools == ["t"]
    assert "city" in prompt.of("tool")[1].text


def test_the_proofs_reader_finds_all_of_a_messages_request():
    """CrewAI 0.80 lists its tools in the system prompt."""
    assert openai.read_prompt(BODIES["/v1/messages"]).pieces == asked().prompt.pieces


@each_api
def test_a_tool_is_read_once_though_each_agent_sends_it_in_another_list(path):
    [shared] = BODIES[path]["tools"]
    prompts = [asked(path, tools=[shared, {"name": f"own_{n}"}]).prompt for n in range(200)]
    assert all(prompt.pieces[0] is prompts[0].pieces[0] for prompt in prompts)
