"""Each wall of the sandbox, under the real Harbor, on files and servers that the test makes."""

import json
import os
import socket
import subprocess
import sys
import uuid
from pathlib import Path

import psutil
import pytest

from tare import gateway
from tare.errors import InputError
from tare.gateway import Reply
from tare.trial.runner import harbor as harbor_module
from tare.trial.runner.harbor import SandboxAccess, find_bubblewrap, open_harbor
from tests.trial.runner.tasks import make_task

pytestmark = pytest.mark.field

SECRET = "made-up-secret-3f9a"
CLOSED = SandboxAccess()


@pytest.fixture(scope="module")
def harbor():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ANTHROPIC_API_KEY", SECRET)
        patch.setenv("SHOP_PASSWORD", SECRET)
        with open_harbor() as running:
            yield running


@pytest.fixture
def inside(harbor, tmp_path):
    """Runs a script in the agent's place, and gives what it printed and the outcome."""

    def run(script, access=CLOSED, **options):
        task = make_task(tmp_path / "tasks", solve=script, **options)
        outcome = harbor.run(task, {"name": "oracle"}, access, tmp_path / "runs/run")
        printed = tmp_path / "runs/run/agent/oracle.txt"
        return printed.read_text() if printed.exists() else "", outcome

    return run


def connect(family, address):
    code = f"import socket; socket.socket(socket.{family}).connect({address!r})"
    return f'python3 -c "{code}" 2>/dev/null && echo open || echo closed'


def test_the_agent_starts_in_the_app_and_its_work_is_graded(inside):
    printed, outcome = inside("pwd; ls; ls /tests 2>/dev/null; touch done")
    assert printed.split() == ["/app", "shop.py"]
    assert outcome.solved


def test_no_file_of_the_users_is_seen(inside, tmp_path, scratch_home):
    shown = tmp_path / "shown"
    shown.mkdir()
    files = [shown / "file", tmp_path / "private", scratch_home / "private"]
    for file in files:
        file.write_text(f"{SECRET}\n")
    files += [tmp_path / "tasks/task/tests/test.sh", __file__]
    script = "\n".join(f"cat {x} 2>/dev/null || echo unseen" for x in files)
    printed, _ = inside(script, SandboxAccess([shown]))
    assert printed.split() == [SECRET, *["unseen"] * 4]


def test_nothing_outside_can_be_written(inside, tmp_path):
    shown = tmp_path / "shown"
    shown.mkdir()
    script = f"touch {shown}/new 2>/dev/null || echo refused; touch {tmp_path}/beside && echo made"
    script += "; grep CapEff /proc/self/status; awk '$2 == \"/usr\" {print $4}' /proc/mounts"
    printed, _ = inside(script, SandboxAccess([shown]))
    refused, made, _, capabilities, usr = printed.split()
    assert (refused, made, int(capabilities, 16), usr[:3]) == ("refused", "made", 0, "ro,")
    assert not (shown / "new").exists() and not (tmp_path / "beside").exists()


def test_no_variable_or_key_is_seen_even_if_the_task_asks_for_it(inside):
    toml = '[environment.env]\nWANTED = "${SHOP_PASSWORD:-withheld}"\n'
    printed, _ = inside("env; cat /proc/*/environ /proc/*/cmdline | tr '\\0' '\\n'", toml=toml)
    assert "WANTED=withheld" in printed
    assert SECRET not in printed and "TARE_CACHE_DIR" not in printed


def test_the_only_network_is_the_relays_port(inside):
    name = f"\0tare-test-{uuid.uuid4()}"
    with (
        gateway.serve(lambda _: Reply("hello")) as relay,
        socket.create_server(("127.0.0.1", 0)) as other,
        socket.create_server(name, family=socket.AF_UNIX),
    ):
        ask = f"print(urlopen('{relay.url}/v1/messages/count_tokens', b'[]').read().decode())"
        script = [
            f'python3 -c "from urllib.request import urlopen; {ask}"',
            connect("AF_INET", other.getsockname()),
            connect("AF_UNIX", name),
            "tail -n +2 /proc/net/route | wc -l",
        ]
        port = int(relay.url.rpartition(":")[2])
        printed, _ = inside("\n".join(script), SandboxAccess(ports=[port]))
        env = {"PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin"}
        outside = subprocess.check_output(["bash", "-c", "\n".join(script[1:3])], env=env)
    answer, *walls = printed.splitlines()
    assert "input_tokens" in json.loads(answer)
    assert walls == ["closed", "closed", "0"]
    assert outside.split() == [b"open", b"open"]


def test_no_process_outside_is_seen(inside):
    printed, _ = inside("cat /proc/[0-9]*/cmdline | tr '\\0' ' '")
    assert "tare_init.py" in printed and "tare_worker" not in printed


def test_a_link_in_the_logs_never_resolves_outside(inside, tmp_path):
    (tmp_path / "private").write_text("1")
    test = f"ln -s {tmp_path}/private /logs/verifier/reward.txt"
    _, outcome = inside(f"ln -s {tmp_path}/private /logs/agent/link", test=test)
    assert outcome.reward is None
    assert not os.path.lexists(tmp_path / "runs/run/agent/link")


def test_a_link_in_a_mount_points_place_is_refused(inside, tmp_path):
    (shown := tmp_path / "parent/shown").mkdir(parents=True)
    (elsewhere := tmp_path / "elsewhere").mkdir()
    script = f"touch done; mv {shown.parent} /moved; ln -s {elsewhere} {shown.parent}"
    _, outcome = inside(script, SandboxAccess([shown]))
    assert not outcome.solved and not list(elsewhere.iterdir())


def test_a_timeout_ends_everything_inside(inside):
    mark = f"9999.{uuid.uuid4().int % 10**9}"
    _, outcome = inside(f"touch done; setsid sleep {mark} & sleep {mark}", seconds=2)
    assert outcome.timed_out and not outcome.solved
    assert not [x for x in psutil.process_iter(["cmdline"]) if mark in (x.info["cmdline"] or ())]


def test_a_tasks_dependencies_are_read_only_and_cannot_cover_the_system(inside, tmp_path):
    kept = tmp_path / "tasks/.dependencies"
    for name in ("scratch", "installed/.venv"):
        (kept / name).mkdir(parents=True)
    (kept / "installed/.venv/library").write_text("installed\n")
    (kept / "manifest.json").write_text(json.dumps({"scratch": "/tmp/setup", "paths": [".venv"]}))
    printed, _ = inside("cat .venv/library; touch .venv/new 2>/dev/null || echo refused")
    assert printed.split() == ["installed", "refused"]
    (kept / "manifest.json").write_text(json.dumps({"scratch": "/run", "paths": []}))
    assert "cannot be mounted at /run" in str(inside("true")[1].exception_info)


@pytest.mark.parametrize("platform", ["darwin", "linux"])
def test_without_a_sandbox_it_points_to_export(monkeypatch, platform):
    refused = harbor_module.processes.Finished(1, "", "bwrap: No permissions to create a namespace")
    monkeypatch.setattr(harbor_module.processes, "run", lambda *_, **__: refused)
    monkeypatch.setattr(sys, "platform", platform)
    with pytest.raises(InputError, match=r"no sandbox works here .*--export") as raised:
        find_bubblewrap()
    assert raised.value.exit_code == 2
