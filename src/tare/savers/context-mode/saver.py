"""context-mode, as a plugin. Noisy commands run in `ctx_execute` or `ctx_batch_execute`."""

import json
import os
import re
import shutil
import threading
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp

from tare.hosts import Plugin, Server, ToolCall, codex_cli
from tare.hosts.mcp_client import McpClient, McpError, McpServer
from tare.savers import Driver, Installation, RecordedResult, Replayed, SaverFault, Site, Task

_SERVER = "plugin_context-mode_context-mode"
_LABEL = "output"
_REPLAY_SECONDS = 20
_ECHO_LIMITS = {"ctx_execute": 2000, "ctx_batch_execute": 500}
_INDEXED = re.compile(r'^Indexed \d+ sections from "(.+)" into knowledge base', re.MULTILINE)
_BATCH_HEAD = re.compile(r"\AExecuted \d+ commands .*?^## Indexed Sections\n\n.*?\n\n", re.S | re.M)
# Keywords are no answer, and a time of day or a count could pass for a number that is sought.
_NO_ANSWER = re.compile(
    r"^(Searchable terms.*|--- \[current-session .*|> Throttle: .*|> \*\*Tip:\*\* .*"
    rf"|#+ {_LABEL}( \(\d+\))?|No matching sections found\.)$",
    re.MULTILINE,
)
_NODE_ABI = 127
"""That of Node 22, which is in the name of the native module that it looks for."""
_FETCHER_PACKAGES = ("turndown", "turndown-plugin-gfm", "@mixmark-io/domino")


class ContextMode(Driver):
    def __init__(self, site: Site) -> None:
        assert site.environment
        self._site, self._replaying = site, threading.Lock()
        root = _scratch_copy(site.environment.root / "node_modules", site.scratch / "plugin")
        hooks = json.loads((root / "hooks/hooks.json").read_bytes())["hooks"]
        self._rules = str(root / "hooks/core/routing.mjs")
        env = site.env | {"CLAUDE_PLUGIN_ROOT": str(root)}
        plugin = Plugin(site.name, hooks, env, skills=root / "skills", watches_calls=False)
        name = _SERVER
        if site.workplace.host == "codex":
            name, plugin = site.name, _for_codex(plugin, site, root)
            env = dict(plugin.env)
        # The server keeps a scratch HOME; its shell gives commands the baseline's environment.
        # It copies its own PATH into every script, so that is the baseline's too.
        commands = site.workplace.env
        env = env | {"SHELL": str(site.restorer("bash", commands, ["bash"]))}
        env["PATH"] = commands["PATH"]
        # Each conversation begins with an empty index.
        script = 'rm -rf "$CONTEXT_MODE_DIR/content"; exec "$@"'
        program = str(site.environment.program("node")), str(root / "cli.bundle.mjs")
        self._server = Server(name, ("/bin/sh", "-c", script, "-", *program), env, site.name)
        self.installation = Installation(servers=(self._server,), plugin=plugin)

    def twin(self) -> Driver:
        return ContextMode(replace(self._site, scratch=Path(mkdtemp(dir=self._site.scratch))))

    def first(self, task: Task) -> list[ToolCall]:
        if not task.run:
            return []
        # Without the redirection it drops stderr, which a host's own shell tool shows.
        return [self._call(f"exec 2>&1; {task.run}", task.keywords, task.strategy)]

    def follow_up(self, task: Task, reply: str) -> ToolCall | None:
        if indexed := _INDEXED.search(reply):
            arguments = {"queries": [task.keywords], "source": indexed[1]}
            return ToolCall.mcp(self._server.name, "ctx_search", arguments)
        return None

    def offers_more(self, reply: str) -> bool:
        return bool(_INDEXED.search(reply) or _BATCH_HEAD.match(reply))

    def answer(self, call: ToolCall, reply: str) -> str:
        reply = _BATCH_HEAD.sub("", _without_code(reply))
        for query in call.arguments.get("queries", ()):
            reply = reply.removeprefix(f"## {query}\n")
        for entry in call.arguments.get("commands", ()):
            reply = reply.replace(f"$ {_echo(entry['command'])}", "")
        if "intent" in call.arguments and _INDEXED.match(reply):
            reply = reply.replace(f'"{call.arguments["intent"]}"', "", 1)
        return "" if reply == "(no output)" else _NO_ANSWER.sub("", reply)

    def exit_code(self, reply: str) -> int | None:
        """Read the status from a reply. It states none in a batch, for 0, or for a 1
        with output.
        """
        stated = re.match(r"Exit code: (\d+)\n", _without_code(reply))
        return int(stated[1]) if stated else None

    def replay(self, result: RecordedResult) -> Replayed:
        """Have it run a command that prints the text, and put the real command into its echo."""
        file = self._site.scratch / "recorded"
        stand_in = 'cat "$TARE_RECORDED"'
        query = re.sub("[\0\ud800-\udfff]", " ", result.query)  # either would end its search
        call = self._call(stand_in, query, result.strategy)
        tool = call.tool.rpartition("__")[2]
        with self._replaying:
            file.write_text(result.text, encoding="utf-8", errors="replace")
            reply = self._client.call(tool, call.arguments, _REPLAY_SECONDS)
        if reply.is_error:
            raise SaverFault(reply.text, "timed out" if reply.fault == "timeout" else "crashed")
        echo = (result.command or stand_in)[: _ECHO_LIMITS[tool]]
        wrapping = self._call("", query, result.strategy).written()
        return Replayed(reply.text.replace(stand_in, echo), self.answer(call, reply.text), wrapping)

    def enforces(self, call: ToolCall, *, in_subagent: bool) -> bool:
        """Ask the routing code of its own hooks, which only reads the call."""
        asked = {"tool": call.tool, "input": call.arguments, "subagent": in_subagent}
        reply = self._routing.call("route", {"call": json.dumps(asked)}, _REPLAY_SECONDS)
        if reply.is_error:
            raise SaverFault(reply.text)
        return reply.text in ("deny", "modify")

    @cached_property
    def _routing(self) -> McpClient:
        site = self._site
        # It redirects only while such a file names a living process, which it takes for its server.
        (site.scratch / "context-mode-mcp-ready-replay").write_text(str(os.getpid()))
        program = McpServer(self._server.argv[-2], (str(site.folder / "routing.mjs"), self._rules))
        try:
            return site.cleanup.enter_context(McpClient(program, env=site.env, cwd=site.scratch))
        except McpError as error:
            raise SaverFault(str(error)) from error

    @cached_property
    def _client(self) -> McpClient:
        site, (program, *arguments) = self._site, self._server.argv
        commands = site.env | {"TARE_RECORDED": str(site.scratch / "recorded")}
        env = {**self._server.env, "SHELL": str(site.restorer("sh", commands, ["bash"]))}
        client = McpClient(McpServer(program, tuple(arguments)), env=env, cwd=site.scratch)
        try:
            return site.cleanup.enter_context(client)
        except McpError as error:
            raise SaverFault(str(error)) from error

    def _call(self, command: str, query: str, strategy: str) -> ToolCall:
        if strategy == "batch":
            batch = {"commands": [{"label": _LABEL, "command": command}], "queries": [query]}
            return ToolCall.mcp(self._server.name, "ctx_batch_execute", batch)
        arguments = {"language": "shell", "code": command, "intent": query}
        return ToolCall.mcp(self._server.name, "ctx_execute", arguments)


def _for_codex(plugin: Plugin, site: Site, root: Path) -> Plugin:
    hooks = json.loads((root / ".codex-plugin/hooks.json").read_bytes())["hooks"]
    # Its hook is silent unless it finds a recent Codex, which a profile does not install.
    codex = site.launcher("codex", ["echo", codex_cli.VERSION], {})
    env = {**plugin.env, "PLUGIN_ROOT": str(root), "CONTEXT_MODE_PLATFORM": "codex"}
    env["PATH"] += f":{codex.parent}"
    return replace(plugin, hooks=hooks, env=env)


def _echo(command: str) -> str:
    return " ".join(command.split())[: _ECHO_LIMITS["ctx_batch_execute"]]


def _without_code(reply: str) -> str:
    return re.sub(r"\A```shell\n.*?\n```(\n\n|\Z)", "", reply, flags=re.DOTALL)


def _scratch_copy(modules: Path, copy: Path) -> Path:
    """Copy the package, since it rewrites its own files and installs whatever it finds missing."""
    shutil.copytree(modules / "context-mode", copy)
    for name in _FETCHER_PACKAGES:
        (copy / "node_modules" / name).parent.mkdir(parents=True, exist_ok=True)
        (copy / "node_modules" / name).symlink_to(modules / name)
    # It builds these unless they exist, though it then uses the SQLite that Node has.
    bindings = copy / "node_modules/better-sqlite3/build/Release"
    bindings.mkdir(parents=True)
    for name in ("better_sqlite3.node", f"better_sqlite3.abi{_NODE_ABI}.node"):
        (bindings / name).touch()
    return copy


def start(site: Site) -> Driver:
    return ContextMode(site)
