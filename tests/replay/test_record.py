import json
import os
import pty
import signal
import socket
import subprocess
import sys
from functools import partial
from urllib.parse import urlsplit

import pytest

from tare.errors import TareError
from tare.gateway import Reply, serve
from tare.gateway.command import run_command
from tare.gateway.recording import read_recording
from tare.replay.record import RecordResult, record
from tests.gateway.relaying import pointed_at

PRELUDE = """
import os, signal, sys, time, urllib.request
def ask(path="/v1/messages", variable="ANTHROPIC_BASE_URL"):
    url = os.environ[variable] + path
    request = urllib.request.Request(url, b'{"messages": []}', {"x-api-key": "sk-dummy-key"})
    return urllib.request.urlopen(request).read()
"""


def app(code):
    return [sys.executable, "-S", "-c", PRELUDE + code]


@pytest.fixture(autouse=True)
def provider(monkeypatch):
    with serve(lambda request: Reply("Hello.")) as provider:
        for name, url in pointed_at(provider.url).items():
            monkeypatch.setenv(name, url)
        yield provider


@pytest.fixture
def file(tmp_path):
    return tmp_path / "app.tare"


def start(file, code, **options):
    command = [sys.executable, "-m", "tare", "record", "--out", file, "--", *app(code)]
    return subprocess.Popen(command, **{"stdout": subprocess.PIPE, "text": True} | options)


def test_the_command_keeps_its_output_its_key_and_its_status(tare, provider, file):
    code = "ask(); ask('/v1/messages/count_tokens'); print(sys.argv[1]); sys.exit(3)"
    done = tare("record", "--out", file.name, *app(code), "--out")
    assert (done.returncode, done.stdout) == (3, "--out\n")
    assert "Recorded 1 request to a model. The command ended with status 3." in done.stderr
    assert "not weighed: POST /v1/messages/count_tokens (1 request)" in done.stderr
    assert max(map(len, done.stderr.splitlines())) <= 100
    assert [x.request.key for x in provider.take()] == ["sk-dummy-key"]
    recording = read_recording(file)
    assert (recording.status, [x.reply for x in recording.exchanges]) == (3, [Reply("Hello.")])


def test_the_users_proxy_gets_no_request(file, monkeypatch):
    with serve(lambda request: Reply()) as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        result = record(app("ask('/chat/completions', 'OPENAI_API_BASE')"), out=file)
        assert (result, proxy.take()) == (RecordResult(0, 1, 0, {}), [])


def test_a_replay_gets_no_real_key_and_the_users_exceptions_to_the_proxy_stay(capfd, monkeypatch):
    for name in ("ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY", "GOOGLE_API_KEY"):
        monkeypatch.setenv(name, "the-users-own")
    monkeypatch.delenv("no_proxy", raising=False)
    monkeypatch.setenv("NO_PROXY", "a.invalid, b.invalid")
    command = app("import json; print(json.dumps(dict(os.environ)))")
    run_command(command, "http://127.0.0.1:1", dummy_keys=True, stdout_to_stderr=True)
    env = json.loads(capfd.readouterr().err)
    assert "the-users-own" not in env.values()
    assert env["no_proxy"] == env["NO_PROXY"] == "a.invalid,b.invalid,127.0.0.1"


@pytest.mark.parametrize(
    ("command", "status", "cause"),
    [
        (app("pass"), 1, "made no request.*base URL is fixed"),
        (app("sys.exit(7)"), 7, "failed with status 7"),
        (app("ask('/count_tokens')"), 1, "only such as POST /count_tokens"),
        (["python app.py"], 2, "cannot run 'python app.py'"),
        ([], 2, "name the command"),
    ],
)
def test_a_command_that_asks_no_model_does_not_pass_and_leaves_no_file(
    file, command, status, cause
):
    with pytest.raises(TareError, match=cause) as error:
        record(command, out=file)
    assert (error.value.exit_code, file.exists()) == (status, False)


def test_the_command_does_not_run_if_the_file_exists(tare, provider, file):
    file.write_text("mine")
    done = tare("record", "--out", file, "--", *app("ask()"))
    assert (done.returncode, file.read_text(), provider.take()) == (2, "mine", [])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_reaches_the_command_and_the_gateway_ends_with_it(file, number):
    code = f"""
def last_words(number, frame):
    ask()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
signal.signal({number:d}, last_words)
print(os.environ["ANTHROPIC_BASE_URL"], flush=True)
time.sleep(60)"""
    heeded = partial(signal.signal, number, signal.SIG_DFL)  # a job in the background ignores it
    with start(file, code, start_new_session=True, preexec_fn=heeded) as process:
        port = urlsplit(process.stdout.readline()).port
        process.send_signal(number)
    recording = read_recording(file)
    assert (process.returncode, recording.status) == (128 + number, 128 + number)
    assert len(recording.exchanges) == 1
    with socket.socket() as probe:
        assert probe.connect_ex(("127.0.0.1", port))


def test_on_a_terminal_the_command_reads_it_and_gets_one_ctrl_c(file):
    code = """
got = []
signal.signal(signal.SIGINT, lambda *_: got.append(1))
print("ready", flush=True)
while not got:
    time.sleep(0.01)
ask()
print(input(), len(got))"""
    keyboard, terminal = pty.openpty()
    as_on_a_terminal = "import os, sys; os.login_tty(0); os.dup2(int(sys.argv[1]), 1); "
    source, sink = os.pipe()
    command = [sys.executable, "-m", "tare", "record", "--out", file, *app(code)]
    launch = [sys.executable, "-c", as_on_a_terminal + "os.execv(sys.argv[2], sys.argv[2:])"]
    with (
        subprocess.Popen(
            [*launch, str(sink), *command], stdin=terminal, pass_fds=[sink]
        ) as process,
        os.fdopen(source) as said,
    ):
        os.close(sink)
        assert said.readline() == "ready\n"
        os.write(keyboard, b"\x03typed\n")
        assert said.readline() == "typed 1\n"
    os.close(keyboard)
    os.close(terminal)
    assert process.returncode == 0


def test_a_kill_keeps_the_exchanges_that_were_over(file):
    code = "ask(); ask(); ask(); os.kill(os.getppid(), signal.SIGKILL)"
    with start(file, code) as process:
        pass
    recording = read_recording(file)
    assert (process.returncode, recording.is_cut) == (-signal.SIGKILL, True)
    assert len(recording.exchanges) >= 2
