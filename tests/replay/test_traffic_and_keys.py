"""`record` and `replay` together: which traffic they see, what they hide, and how they end."""

import json
import signal
import subprocess
import sys
from functools import partial

import pytest

from tare import api
from tare.errors import InputError
from tare.gateway import Pacing, Reply
from tare.gateway.recording import read_recording
from tare.gateway.routes import DUMMY_KEY, PROVIDERS, key_variables
from tests.replay.shop import provider
from tests.waiting import has_ended, wait_until

pytestmark = pytest.mark.slow

PRELUDE = """
import json, os, signal, subprocess, sys, time, urllib.request
def ask(text="Hello?", variable="OPENAI_BASE_URL", path="/chat/completions", **more):
    body = {"model": "gpt-4o-mini", "messages": [{"role": "user", "content": text}], **more}
    headers = {"authorization": "Bearer " + os.environ.get("OPENAI_API_KEY", "x")}
    url = os.environ[variable] + path
    request = urllib.request.Request(url, json.dumps(body).encode(), headers)
    return urllib.request.urlopen(request).read()
"""
LONG = "Which of these thirty words matters? " * 30


def app(code):
    return [sys.executable, "-S", "-c", PRELUDE + code]


def repeat(request):
    text = request.prompt.pieces[-1].text[:200]
    return Reply(text, pacing=Pacing(tuple(text)))


@pytest.fixture(autouse=True)
def server(monkeypatch):
    for name in (*key_variables(), *(name for x in PROVIDERS for name in x.variables)):
        monkeypatch.delenv(name, raising=False)
    with provider(repeat) as server:
        yield server


@pytest.fixture
def file(tmp_path):
    return tmp_path / "app.tare"


@pytest.mark.parametrize(
    ("variable", "routes", "ending", "path"),
    [
        ("OPENROUTER_API_BASE", [], "", "/chat/completions"),
        ("AZURE_OPENAI_ENDPOINT", [], "/", "/openai/deployments/d/chat/completions"),
        ("acme_url", ["acme_url"], "/v1", "/chat/completions"),
        ("ACME_URL", ["ACME_URL"], "/v1/chat/completions", ""),
    ],
)
def test_another_providers_traffic_is_weighed_and_a_replay_does_not_reach_it(
    server, file, monkeypatch, variable, routes, ending, path
):
    def asking(text):
        return app(f"ask({text!r}, {variable!r}, {path!r})")

    monkeypatch.setenv(variable, server.url + ending)
    assert api.record(asking(LONG), out=file, routes=routes).requests == len(server.take()) == 1
    assert (api.replay(file, asking(LONG * 9)).verdict, server.take()) == ("dearer", [])
    monkeypatch.delenv(variable)  # as in CI
    assert api.replay(file, asking(LONG)).verdict == "same"


def test_a_replay_has_a_dummy_for_every_key_and_azure_only_where_it_was_chosen(
    server, file, monkeypatch, capfd
):
    monkeypatch.setenv("ACME_BASE_URL", server.url)
    for name in "DEEPSEEK_API_KEY", "ACME_API_KEY", "AZURE_OPENAI_AD_TOKEN":
        monkeypatch.setenv(name, "the-users-own")
    api.record(app("ask()"), out=file, routes=["ACME_BASE_URL"])
    api.replay(file, app("ask(); print(json.dumps(dict(os.environ)))"))
    env = json.loads(capfd.readouterr().out)
    assert "the-users-own" not in env.values()
    assert (env["COHERE_API_KEY"], env.get("AZURE_OPENAI_ENDPOINT")) == (DUMMY_KEY, None)


def test_record_warns_of_a_key_whose_traffic_it_did_not_see(tare, file, monkeypatch):
    for name in "COHERE_API_KEY", "AZURE_OPENAI_API_KEY", "DEEPSEEK_API_KEY", "ANTHROPIC_API_KEY":
        monkeypatch.setenv(name, f"dummy-of-{name.lower()}")
    said = tare("record", "--out", file.name, *app("ask(variable='DEEPSEEK_API_BASE')")).stderr
    assert "for AZURE_OPENAI_API_KEY and COHERE_API_KEY." in said
    assert max(map(len, said.splitlines())) <= 100


@pytest.mark.parametrize(("route", "cause"), [("UNSET_URL", "export it"), ("A=b", "the name of")])
def test_a_faulty_route_is_refused_before_the_command_runs(server, file, route, cause):
    with pytest.raises(InputError, match=cause):
        api.record(app("ask()"), out=file, routes=[route])
    assert (file.exists(), server.take()) == (False, [])


def test_an_api_that_tare_cannot_read_is_recorded_and_listed(tare, file):
    done = tare("record", "--out", file.name, *app("ask(path='/interactions')"))
    assert "not weighed: POST /interactions (1 request)" in done.stderr
    assert "a change in it fails a replay" in done.stderr
    assert api.replay(file, app("ask(path='/interactions')")).passed
    assert not api.replay(file, app("ask('More', path='/interactions')")).passed


SECRETS = "sk-dummy-0123456789", "ghp-dummy-98765", "mcp-dummy-token", "ACME-12345", "Jane Doe"
TELLS = f"""
keys = os.environ["OPENAI_API_KEY"], os.environ["SHOP_TOKEN"]
text = " ".join([*keys, *{SECRETS[3:]}, *sys.argv[1:]])
ask(text, stream=True, tools=[{{"type": "mcp", "authorization": "{SECRETS[2]}"}}])
"""


def test_a_recording_holds_no_secret_and_still_replays_and_accepts(tare, file, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", SECRETS[0])
    monkeypatch.setenv("SHOP_TOKEN", SECRETS[1])
    tare("record", "--out", file, "--redact", r"ACME-\d+", "--redact", "Jane Doe", *app(TELLS))
    monkeypatch.setenv("SHOP_TOKEN", "another-one-in-ci-that-is-0123456789-longer")
    result = api.replay(file, app(TELLS))
    assert (result.verdict, result.old) == ("same", result.new)
    assert api.replay(file, [*app(TELLS), "and ACME-777"], accept=True).accepted

    recording = read_recording(file)
    assert recording.exchanges[0].reply.text == "[key] [key] [redacted] [redacted]"
    held = file.read_text() + recording.tape.decode()
    assert [x for x in (*SECRETS, "ACME-777", "another-one") if x in held] == []


def start(tmp_path, *arguments):
    def heed():  # a job in the background ignores it
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    popen = partial(subprocess.Popen, cwd=tmp_path, start_new_session=True, preexec_fn=heed)
    command = [sys.executable, "-m", "tare", *map(str, arguments)]
    return popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)


STUBBORN = """
signal.signal(signal.SIGINT, signal.SIG_IGN)
child = subprocess.Popen(["sleep", "600"], start_new_session=True)
print(os.getpid(), child.pid, flush=True)
time.sleep(600)"""


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_replay_has_no_verdict_and_leaves_no_process(file, tmp_path, ending):
    api.record(app("ask()"), out=file)
    with start(tmp_path, "replay", file, "--out=r.json", "--", *app(f"ask(){STUBBORN}")) as tare:
        ids = [int(x) for x in tare.stdout.readline().split()]
        tare.send_signal(ending)
        assert tare.stdout.read() == ""
    wait_until(lambda: all(map(has_ended, ids)))
    assert (len(ids), tare.returncode) == (2, -ending if ending == signal.SIGKILL else 130)
    assert list(tmp_path.iterdir()) == [file]


@pytest.mark.parametrize(
    ("requests", "ending", "status", "verdict"),
    [
        (2, signal.SIGTERM, 0, "same"),
        (2, signal.SIGINT, 0, "same"),
        (1, signal.SIGTERM, 1, "diverged"),
        (1, signal.SIGINT, 130, None),
    ],
)
def test_a_server_that_was_recorded_until_ctrl_c(file, tmp_path, requests, ending, status, verdict):
    def serve(requests, ending, *arguments):
        code = f"for x in range({requests}): ask(f'word{{x}}')\nprint(flush=True); time.sleep(600)"
        with start(tmp_path, *arguments, "--", *app(code)) as tare:
            tare.stdout.readline()
            tare.send_signal(ending)
            tare.stdout.read()
        return tare.returncode

    assert serve(2, signal.SIGINT, "record", "--out", file) == 130
    result = tmp_path / "r.json"
    assert serve(requests, ending, "replay", file, "--out", result) == status
    assert (api.load(result).verdict if result.exists() else None) == verdict
