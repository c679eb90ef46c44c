"""The shipped standing costs, held to the real savers and to the real Claude Code CLI."""

import os
import shutil
from contextlib import closing, contextmanager

import msgspec
import pytest

from tare import environments, processes
from tare.counting import tokenizer
from tare.hosts import HostSetup, Instructions, Server, ToolCall, claude_code_cli
from tare.hosts.claude_code_cli import wire
from tare.hosts.claude_code_cli.home import CliHome
from tare.hosts.claude_code_cli.session import Session
from tare.hosts.registry import open_host
from tare.isolation import isolate
from tare.savers import HookCost, bundled, select, standing
from tare.savers.saver import empty_workplace
from tare.savers.standing_costs import measure_standing
from tests.hosts.claude_code_cli.test_calibration import SERVER
from tests.savers.weighing import saver_file, user

LOCKED = [saver.name for saver in bundled() if saver.name != "n2-qln"]
CALLS = {
    "shell": ToolCall.bash("seq 3 | sort"),
    "search": ToolCall.bash("grep -rn main ."),
    "read": ToolCall.read("main.py"),
}
count = tokenizer().count


@pytest.fixture(autouse=True)
def no_saver_on_path(tmp_path):
    with user(tmp_path):
        yield


@pytest.mark.parametrize("name", LOCKED)
def test_a_locked_saver_needs_no_download(name, monkeypatch, tmp_path):
    monkeypatch.setenv("TARE_CACHE_DIR", str(tmp_path / "cache"))
    assert standing(select([name])[0]).version
    assert not (tmp_path / "cache").exists()


def test_a_saver_that_is_only_instructions_is_measured(tmp_path):
    [saver] = select([saver_file(tmp_path, 'instructions = "Be brief."')])
    cost = standing(saver)
    assert saver.role == "instructions"
    assert (cost.deferred_tokens, cost.loaded_tokens, cost.hook_words) == (79, 79, ())


def test_a_hook_may_speak_once_always_or_now_and_then():
    hooks = HookCost("read", 9, most=1), HookCost("read", 9), HookCost("mcp", 9, every=10)
    assert [sum(map(hook.at, range(25))) for hook in hooks] == [9, 225, 27]


@pytest.mark.field
@pytest.mark.parametrize("name", LOCKED)
def test_the_data_is_what_the_program_gives(name):
    [saver] = select([name])
    measured = measure_standing(saver)
    if os.environ.get("UPDATE_GOLDEN"):
        data = msgspec.json.format(msgspec.json.encode(measured))
        saver.file.with_name("standing.json").write_bytes(data + b"\n")
    assert standing(saver) == measured


@contextmanager
def project(name):
    with empty_workplace() as workplace:
        (workplace.repository / "main.py").write_text("def main():\n    pass\n")
        with select([name])[0].start(workplace) as driver:
            yield workplace, driver


def install_as_its_makers_do(name, driver, home, repository):
    """Returns the CLI's further arguments."""
    [saver] = select([name])
    program, environment = saver.installed()
    home.env["PATH"] = os.pathsep.join([*map(str, environment.path), home.env["PATH"]])
    home.env |= {key: value for key, value in saver.manifest.env.items() if "{" not in value}
    home.env["CONTEXT_MODE_MCP_SENTINEL_DIR"] = home.env["TMPDIR"]
    steps = {
        "rtk": [("init", "-g", "--auto-patch")],
        "graphify": [("claude", "install"), ("update", ".")],
    }
    for step in steps.get(name, ()):
        finished = processes.run([program, *step], env=home.env, cwd=repository, timeout=120)
        assert finished.ok, finished.complaint()
    if name != "context-mode":
        return []
    plugin = repository.with_name("plugin")
    shutil.copytree(driver.installation.plugin.skills.parent, plugin, symlinks=True)
    return [f"--plugin-dir={plugin}"]


@pytest.mark.field
@pytest.mark.parametrize("name", ["rtk", "context-mode", "graphify"])
def test_the_data_is_what_the_real_cli_sends_after_the_makers_installation(name, monkeypatch):
    root = environments.ensure(claude_code_cli.FOLDER).root
    [program] = root.glob("lib/*/site-packages/claude_agent_sdk/_bundled/claude")
    with project(name) as (workplace, driver), isolate() as isolation:
        cwd = workplace.repository
        home = CliHome(program, HostSetup(cwd, workplace.env, tokenizer()), isolation)
        with closing(Session(home, cwd)) as session:
            bare = count("\n".join(wire.opening(session.request)))
        more = install_as_its_makers_do(name, driver, home, cwd)
        usual = [x for x in home.argv()[1:] if not x.startswith(("--strict", "--setting"))]
        monkeypatch.setattr(home, "argv", lambda: [program, *more, *usual])
        with closing(Session(home, cwd)) as session:
            installed = count("\n".join(wire.opening(session.request)))
            added = dict.fromkeys(CALLS, 0)
            for kind, call in [*CALLS.items()] * 4:
                result = wire.result(session.call(call.tool, call.arguments, 120))
                added[kind] += count(result.everything) - count(result.text)
    shipped = standing(select([name])[0])
    assert shipped.deferred_tokens == pytest.approx(installed - bare, abs=25)
    for kind in CALLS:
        expected = sum(x.at(n) for x in shipped.hook_words if x.on == kind for n in range(4))
        assert expected == pytest.approx(added[kind], rel=0.1), kind


@pytest.mark.field
@pytest.mark.parametrize("name", ["rtk", "context-mode", "graphify"])
def test_the_profile_and_the_real_host_charge_the_same(name):
    charged, seen = [], []
    calls = CALLS["shell"], CALLS["read"], ToolCall.mcp("s", "say", {})
    with project(name) as (workplace, driver):
        added = driver.installation
        instructions = (Instructions(name, added.instructions),) if added.instructions else ()
        setup = HostSetup(
            workplace.repository,
            workplace.env,
            tokenizer(),
            instructions,
            (*added.servers, Server("s", SERVER, workplace.env)),
            plugins=(added.plugin,) if added.plugin else (),
        )
        for kind in ("claude-code", "claude-code-cli"):
            with open_host(kind, setup) as host:
                seen.append([host.call(call).seen_tokens for call in calls])
                charged.append({x.kind: x.input_tokens for x in host.standing() if x.saver})
    assert charged[0] == pytest.approx(charged[1], abs=15)
    assert seen[0] == seen[1]
