"""n2-qln: one tool that searches the catalogue, and calls its tools through an HTTP endpoint.

Its only settings lie in its package's root, so a scratch copy of the user's package is run.
"""

import json
import os
import re
import shutil
import sys
import threading
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tare.errors import SetupError
from tare.hosts import Server, ToolCall
from tare.hosts.mcp_client import McpClient, McpError
from tare.savers import Driver, Installation, Site, Task, npm_package

_TOOL = "n2_qln_call"
_CALL_SECONDS = 600

Targets = Mapping[str, tuple[McpClient, str]]
"""By the name that n2-qln knows: a tool's server, and its name there."""


class N2Qln(Driver):
    def __init__(self, site: Site) -> None:
        clients = _start_catalogue(site)
        tools = [(server, tool) for server, client in clients.items() for tool in client.tools]
        uses = Counter(tool.name for _, tool in tools)
        self._names = {
            (server, tool.name): tool.name if uses[tool.name] == 1 else f"{server}_{tool.name}"
            for server, tool in tools
        }
        entries: dict[str, list[object]] = {server: [] for server, _ in tools}
        for server, tool in tools:
            entry = {"name": self._names[server, tool.name], "description": tool.description}
            entries[server].append({**entry, "inputSchema": tool.input_schema})
        calls = [
            {"name": _TOOL, "arguments": {"action": "inject", "source": server, "tools": listed}}
            for server, listed in entries.items()
        ]
        (site.scratch / "inject.json").write_text(json.dumps(calls))
        targets = {name: (clients[server], tool) for (server, tool), name in self._names.items()}
        entry_point = _scratch_copy(site, _serve(site, targets))
        relay = [sys.executable, "-I", site.folder / "relay.py", site.scratch / "inject.json"]
        env = site.env
        if node := shutil.which("node"):  # the one that the user installed it for
            env["PATH"] = f"{Path(node).parent}{os.pathsep}{env['PATH']}"
        router = Server(site.name, tuple(map(str, [*relay, entry_point])), env, site.name)
        # It has no `--version` or `--help`, so a handshake is the only check.
        with McpClient.of(router, site.scratch) as check:
            if _TOOL not in (tool.name for tool in check.tools):
                raise SetupError(f"this n2-qln offers no tool named {_TOOL}")
        self.installation = Installation(servers=(router,), replaces=frozenset(entries))

    def first(self, task: Task) -> list[ToolCall]:
        name = task.call and self._names.get((task.call.server, task.call.tool))
        if not task.call or not name:
            return []
        search = {"action": "search", "query": task.keywords}
        execute = {"action": "exec", "tool": name, "args": dict(task.call.arguments)}
        return [ToolCall.mcp(self.name, _TOOL, arguments) for arguments in (search, execute)]

    def found(self, task: Task, reply: str) -> bool:
        assert task.call
        ranked = re.findall(r"^\s*\d+\. \*\*(.+?)\*\*", reply, re.MULTILINE)
        return self._names[task.call.server, task.call.tool] in ranked


def _start_catalogue(site: Site) -> dict[str, McpClient]:
    clients = {}
    for server in site.workplace.servers:
        with suppress(McpError):  # it stays in front of the router, and fails on both arms
            client = McpClient.of(server, site.workplace.repository)
            clients[server.name] = site.cleanup.enter_context(client)
    return clients


def _serve(site: Site, targets: Targets) -> str:
    """The endpoint to which n2-qln posts each call."""

    class Calls(BaseHTTPRequestHandler):
        timeout = 10

        def do_POST(self) -> None:
            try:
                call = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                client, tool = targets[call["tool"]]
            except (KeyError, TypeError, ValueError):
                return self.send_error(400, "unknown tool or malformed call")
            reply = client.call(tool, call.get("args") or {}, _CALL_SECONDS)
            body = json.dumps({"result": reply.text}).encode()
            with suppress(OSError):  # the router may have given up
                self.send_response(200)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

        def log_message(self, format: str, *args: object) -> None:
            pass

    server = site.cleanup.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Calls))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    site.cleanup.callback(server.shutdown)
    return f"http://127.0.0.1:{server.server_port}"


def _scratch_copy(site: Site, endpoint: str) -> Path:
    """Copy the package, write its settings into the copy, and return the copy's entry point."""
    assert site.program
    found = npm_package(site.program, site.manifest.package)
    if not found:
        raise SetupError(
            f"{site.program} is not a link into its npm package; {site.manifest.install}"
        )
    root, package = found
    copy = site.scratch / "package"
    shutil.copytree(root, copy, ignore=shutil.ignore_patterns("node_modules", "config.local.js"))
    for link, modules in ((copy, root / "node_modules"), (site.scratch, root.parent)):
        if modules.name == "node_modules" and modules.is_dir():
            (link / "node_modules").symlink_to(modules)
    settings = {
        "dataDir": str(site.scratch / "data"),
        "embedding": {"enabled": False},  # it would call a model on a local port
        "providers": {"enabled": False},
        "executor": {"httpEndpoint": endpoint},
    }
    export = "export default" if package.get("type") == "module" else "module.exports ="
    (copy / "config.local.js").write_text(f"{export} {json.dumps(settings)};\n")
    return copy / site.program.resolve().relative_to(root)


def start(site: Site) -> Driver:
    return N2Qln(site)
