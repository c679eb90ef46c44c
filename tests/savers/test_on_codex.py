"""The shipped standing costs, held to the real Codex with each saver as its makers install it."""

import json
import os
import shutil

import pytest

from tare import environments, gateway, processes
from tare.counting import tokenizer
from tare.gateway import Call, Reply
from tare.hosts import codex_cli
from tare.savers import select, standing
from tare.savers.saver import empty_workplace
from tests.hosts.codex.program import run_codex
from tests.hosts.codex.test_profile import shell
from tests.savers.weighing import user

pytestmark = pytest.mark.field

COMMANDS = [
    ("shell", "seq 3 | sort"),
    ("search", "grep -n main main.py"),
    ("shell", "ls -l main.py"),
]
count = tokenizer().count


def converse(home, cwd, env, commands=(), settings=""):
    """The prompt of each request. Every command runs inside an `exec` script."""
    calls = [Call("exec", {"input": shell(command)}, free_text=True) for command in commands]
    replies = iter([*(Reply(calls=(call,)) for call in calls), Reply("Done.")])
    trusted = ["--dangerously-bypass-hook-trust"]  # a user would approve them by hand
    with gateway.serve(lambda _: next(replies)) as model:
        run_codex(model.url, home, cwd, settings=settings, arguments=trusted, env=env)
        return [exchange.request.prompt for exchange in model.take()]


def tokens(pieces):
    return count("\n".join(piece.text for piece in pieces if piece.text))


def install(name, driver, home, cwd, env):
    """Returns more lines for config.toml."""
    steps = {
        "rtk": [("init", "-g", "--codex")],
        "graphify": [("codex", "install"), ("update", ".")],
    }
    for step in steps.get(name, ()):
        program = select([name])[0].installed()[0]
        finished = processes.run([program, *step], env=env, cwd=cwd, timeout=120)
        assert finished.ok, finished.complaint()
    if name != "context-mode":
        return ""
    # The plugin's three parts are put in by hand: with plugins switched on, Codex calls out.
    root = driver.installation.plugin.skills.parent
    env["PLUGIN_ROOT"] = str(root)
    shutil.copy(root / ".codex-plugin/hooks.json", home)
    shutil.copytree(root / "skills", home / "skills", dirs_exist_ok=True)
    [server] = json.loads((root / ".codex-plugin/mcp.json").read_bytes())["mcpServers"].values()
    settings = server["env"] | {x: env[x] for x in env if "proxy" in x.lower() or "MODE" in x}
    table = ", ".join(f"{key} = {json.dumps(value)}" for key, value in settings.items())
    return (
        f"mcp_servers.{name} = {{ command = 'node', args = ['cli.bundle.mjs'], cwd = '{root}',"
        f" required = true, startup_timeout_sec = 120, env = {{ {table} }} }}"
    )


@pytest.mark.parametrize("name", ["rtk", "context-mode", "graphify"])
def test_the_data_is_what_the_real_codex_sends(name, tmp_path):
    with user(tmp_path), empty_workplace("codex") as workplace:
        [saver], cwd, home = select([name]), workplace.repository, tmp_path / ".codex"
        (cwd / "main.py").write_text("def main():\n    pass\n")
        path = [*saver.installed()[1].path, *environments.ensure(codex_cli.FOLDER).path]
        env = {**workplace.env, "CODEX_HOME": str(home)}
        env["PATH"] = os.pathsep.join([*map(str, path), env["PATH"]])
        env |= {key: value for key, value in saver.manifest.env.items() if "{" not in value}
        env |= {"CONTEXT_MODE_MCP_SENTINEL_DIR": env["TMPDIR"], "CONTEXT_MODE_PLATFORM": "codex"}
        [bare] = converse(home, cwd, env)
        with saver.start(workplace) as driver:
            settings = install(name, driver, home, cwd, env)
            first, *later = converse(home, cwd, env, [x for _, x in COMMANDS], settings)
        shipped = standing(saver).on("codex")
    added = tokens(first.pieces) - tokens(bare.pieces)
    # The real prompt names scratch folders, whose length varies.
    assert shipped.deferred_tokens == pytest.approx(added, abs=30, rel=0.05)
    for at, ((kind, _), prompt) in enumerate(zip(COMMANDS, later, strict=True)):
        earlier = [x for x, _ in COMMANDS[:at]].count(kind)
        expected = sum(hook.at(earlier) for hook in shipped.hook_words if hook.on == kind)
        said = tokens(piece for piece in prompt.news if piece.kind != "result")
        assert expected == pytest.approx(said, rel=0.1)
    [listing] = [piece.text for piece in later[-1].news if piece.kind == "result"]
    was_rewritten = "main.py  21B" in listing
    assert was_rewritten == (name == "rtk"), "rtk's hook fires inside a script too"
