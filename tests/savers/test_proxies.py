import json
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from tare.savers import SaverFault, select, started
from tare.savers.proxies import open_proxy_connection
from tests.savers.weighing import saver_file
from tests.waiting import has_ended, wait_until

RELAY = str(Path(__file__).with_name("relay_proxy.py"))


def request(content):
    message = {"role": "user", "content": content}
    return {"model": "claude-sonnet-4-5", "max_tokens": 100, "messages": [message]}


@contextmanager
def relay(folder, habit, timeout=60):
    command = [sys.executable, RELAY, "{port}", "{upstream}", habit, "{folder}"]
    file = saver_file(folder, f"[proxy]\ncommand = {json.dumps(command)}\ntimeout = {timeout}")
    try:
        with started(*select([file])) as driver, open_proxy_connection(driver) as line:
            yield line
    finally:
        pids = (folder / "pids").read_text().split()
        wait_until(lambda: all(has_ended(int(pid)) for pid in pids))


def test_what_reaches_the_model_is_returned_and_nothing_survives(tmp_path):
    body = request("Hello padding padding")
    with relay(tmp_path, "works") as line, open_proxy_connection(None) as straight:
        arrived = [x.send(body)[0][0].request.json for x in (line, line, straight)]
    assert arrived == [request("Hello"), request("Hello"), body]


def test_the_model_reports_cache_usage_as_the_provider_would():
    text = {"type": "text", "text": "many words " * 2000, "cache_control": {"type": "ephemeral"}}
    with open_proxy_connection(None) as line:
        first, second = (line.send(request([text]))[0][0].reply.usage for _ in range(2))
    assert first.cache_write == second.cache_read > 3000


def test_a_proxy_gets_a_dummy_key_and_none_of_the_users_settings(tmp_path, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "planted-secret")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "http://127.0.0.1:1/planted")
    with relay(tmp_path, "works") as line:
        [exchange], _ = line.send(request("Hello"))
    assert exchange.request.key == "tare-dummy-key"
    assert "planted" not in (tmp_path / "environment").read_text()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("habit", "kind", "message"),
    [
        ("never-opens", "timed out", "did not open its port within 4 s"),
        ("cannot-start", "crashed", "ended with status 1: no licence file"),
        ("prints", "flooded", "printed more than 64 MiB"),
        ("chatters", "flooded", "answered, and printed more than 64 MiB"),
        ("hangs", "timed out", "did not answer within 4 s"),
        ("dies", "crashed", "out of memory"),
        ("refuses", "crashed", r"status 502 \(no route\)"),
        ("answers-itself", "crashed", "without asking the model"),
        ("repeats", "flooded", "over 20 requests"),
        ("streams", "flooded", "a reply of over 64 MiB"),
    ],
)
def test_a_broken_proxy_is_a_fault_with_its_message(tmp_path, habit, kind, message):
    timeout = 4 if kind == "timed out" else 60
    with pytest.raises(SaverFault, match=message) as fault, relay(tmp_path, habit, timeout) as line:
        line.send(request("Hello"))
    assert fault.value.kind == kind


@pytest.mark.field
def test_headroom_shortens_a_result_offline():
    rows = json.dumps([{"id": n, "status": "ok", "region": "north"} for n in range(500)])
    call = {"type": "tool_use", "id": "a", "name": "Bash", "input": {"command": "./list"}}
    result = {"type": "tool_result", "tool_use_id": "a", "content": rows}
    body = request("List them.")
    body["messages"] += [
        {"role": "assistant", "content": [call]},
        {"role": "user", "content": [result]},
    ]
    [saver] = select(["headroom"])
    with started(saver) as driver, open_proxy_connection(driver) as line:
        [exchange], _ = line.send(body)
    assert len(json.dumps(exchange.request.json["messages"])) < len(rows) / 2
    assert (driver.version, dict(driver.call_outs)) == ("0.42.0", {})
    assert not saver.manifest.default
    assert "without its compression model" in saver.manifest.caveat
