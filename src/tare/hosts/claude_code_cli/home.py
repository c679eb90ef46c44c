"""The CLI's scratch HOME, and what is installed in it."""

import re
import shlex
import shutil
from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

import msgspec

from tare.errors import SetupError
from tare.hosts.interface import HostSetup, Plugin, Server
from tare.hosts.plugins import HookWords, added_context
from tare.isolation import Isolation

_ENVIRONMENT = "command-environment"
_DAY_MS = str(24 * 60 * 60 * 1000)
_SETTINGS = {
    "ANTHROPIC_API_KEY": "tare-dummy-key",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "DISABLE_AUTOUPDATER": "1",
    "DISABLE_TELEMETRY": "1",
    # Its default at Anthropic's address, which it drops at any other.
    "ENABLE_TOOL_SEARCH": "true",
    # Each call starts in the repository, and the first waits for every server.
    "CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR": "1",
    "MCP_CONNECTION_NONBLOCKING": "false",
    "MCP_CONNECT_TIMEOUT_MS": "60000",
    "MCP_TIMEOUT": "60000",
    # The time limits are tare's.
    "API_TIMEOUT_MS": _DAY_MS,
    "BASH_DEFAULT_TIMEOUT_MS": _DAY_MS,
}


def wire_name(name: str) -> str:
    """A server's or a tool's name, as the CLI offers it to the model."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)


class CliHome:
    """The settings, scripts and scratch files with which the real CLI runs one arm."""

    def __init__(self, program: Path, setup: HostSetup, isolation: Isolation) -> None:
        self.program, self._setup = program, setup
        self._config = isolation.home / ".claude"
        self._work = isolation.home / "tare"
        self._config.mkdir()
        self._work.mkdir()
        self.output = self._work / "output"
        """The last command's output, before the CLI cut it."""
        self.status = self._work / "status"
        self.hook_answer = self._work / "hook-answer"
        self.hook_status = self._work / "hook-status"
        """Empty while the saver's own hook runs."""
        self._bash = shutil.which("bash", path=setup.env.get("PATH")) or shutil.which("bash") or ""
        if not self._bash:
            raise SetupError("Claude Code needs bash, which is not on PATH")
        self.env = {
            **isolation.env(),
            **_SETTINGS,
            "PATH": setup.env.get("PATH") or isolation.env()["PATH"],
            "SHELL": self._bash,
            "CLAUDE_CONFIG_DIR": str(self._config),
            "CLAUDE_ENV_FILE": str(self._work / "before-command"),
            "CLAUDE_CODE_SHELL_PREFIX": str(self._recorder()),
        }
        self._plugins: list[Path] = []
        self._said = self._work / "said"
        self._servers: dict[str, Any] = {}
        self._script("before-command", f". {shlex.quote(str(self._command_environment()))}")

    def argv(self) -> list[str | Path]:
        """The CLI's command line. It reads no settings of the repository's, and asks no
        permission.
        """
        servers = self._write_json(self._work / "mcp.json", {"mcpServers": self._servers})
        allowed = ["Bash", "Read", *(f"mcp__{wire_name(name)}" for name in self._servers)]
        return [
            *(self.program, "--print", "--no-session-persistence", "--setting-sources=user"),
            *("--permission-mode=dontAsk", f"--allowed-tools={','.join(allowed)}"),
            *(f"--plugin-dir={folder}" for folder in self._plugins),
            *("--strict-mcp-config", f"--mcp-config={servers}", "--", "Begin."),
        ]

    def instructions_file(self, saver: str) -> Path:
        return self._config / "rules" / f"{wire_name(saver)}.md"

    def holds(self, path: Path) -> bool:
        return path.is_file() and path.resolve().is_relative_to(self._config.resolve())

    def install(self) -> None:
        """Add the arm's instructions, servers, plugins and hook."""
        for item in self._setup.instructions:
            path = self.instructions_file(item.saver)
            path.parent.mkdir(exist_ok=True)
            with path.open("a", encoding="utf-8", errors="replace") as file:
                file.write(item.text)
        for index, server in enumerate(self._setup.servers):
            self._servers[server.name] = {"command": str(self._launcher(index, server))}
        self._plugins = [self._plugin(plugin) for plugin in self._setup.plugins]
        if self._setup.hook:
            hook = {"type": "command", "command": shlex.quote(str(self._hook()))}
            settings = {"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [hook]}]}}
            self._write_json(self._config / "settings.json", settings)

    def take_words(self) -> list[HookWords]:
        """What the plugins' hooks have asked to add to the context since the last take."""
        said = []
        for path in sorted(self._said.glob("*/*")):
            said.append((path.parent.name, added_context(path.read_text(errors="replace"))))
            path.unlink()
        return [(saver, words) for saver, words in said if words]

    def _plugin(self, plugin: Plugin) -> Path:
        """Write a plugin whose hooks get the saver's environment, and whose answers are kept."""
        folder, said = self._work / "plugins" / plugin.saver, self._said / plugin.saver
        for path in (folder / ".claude-plugin", said):
            path.mkdir(parents=True)
        keep = f'tee "$(mktemp {shlex.quote(str(said))}/XXXXXX)"'
        lines = [*self._switch_to(plugin.env), "set -o pipefail", f'"$BASH" -c "$1" | {keep}']
        runner = str(self._script(f"hook-{plugin.saver}", *lines))
        hooks = deepcopy(dict(plugin.hooks))
        for hook in (x for groups in hooks.values() for group in groups for x in group["hooks"]):
            # Spelt so, it is left to the shell. The CLI would put in this folder, without scripts.
            command = hook["command"].replace("${CLAUDE_PLUGIN_ROOT}", "${CLAUDE_PLUGIN_ROOT:-}")
            hook["command"] = shlex.join([runner, command])
        manifest = {"name": plugin.saver, "hooks": hooks}
        self._write_json(folder / ".claude-plugin/plugin.json", manifest)
        if plugin.skills:
            shutil.copytree(plugin.skills, folder / "skills")
        return folder

    def _command_environment(self) -> Path:
        """Write the script that runs before each command, and gives it the arm's environment."""
        setup, lines = self._setup, self._switch_to(self._setup.env)
        if hook := setup.hook:
            added = dict(hook.env)
            if hook.command:  # its rewrites count on finding it, even behind `timeout` or `xargs`
                folder = Path(shlex.split(hook.command)[0]).parent
                added["PATH"] = f"{added.get('PATH', self.env['PATH'])}:{folder}"
            rewritten = f"[ -s {shlex.quote(str(self.hook_answer))} ]"
            lines += [f"if {rewritten}; then", *_exports(added), "fi"]
        return self._script(_ENVIRONMENT, *lines, setup.prelude)

    def _recorder(self) -> Path:
        """Write the script that keeps what no request shows: a command's whole output
        and status.
        """
        output, status = shlex.quote(str(self.output)), shlex.quote(str(self.status))
        return self._script(
            "recorder",
            # The CLI starts hooks and servers through it too, without that environment.
            f'case $1 in *{_ENVIRONMENT}*) ;; *) exec "$BASH" -c "$1" ;; esac',
            f'"$BASH" -c "$1" >{output} 2>&1',
            "status=$?",
            f'echo "$status" >{status}',
            f"command -p cat {output}",
            'exit "$status"',
        )

    def _hook(self) -> Path:
        """Write the hook script. It runs the saver's own hook, or prints the answer
        that tare left.
        """
        assert self._setup.hook
        command, answer = self._setup.hook.command, shlex.quote(str(self.hook_answer))
        status = shlex.quote(str(self.hook_status))
        own = [f": >{status}", f"{command} >{answer}", f"echo $? >{status}"]
        lines = [*self._switch_to(self._setup.env), *own] if command else []
        return self._script("hook", *lines, f"command -p cat {answer}")

    def _launcher(self, index: int, server: Server) -> Path:
        lines = [*self._switch_to(server.env), f"exec {shlex.join(server.argv)}"]
        return self._script(f"server-{index}", *lines)

    def _switch_to(self, env: Mapping[str, str]) -> list[str]:
        """Shell lines that put `env` in place of what tare gave the CLI."""
        return [f"unset ANTHROPIC_BASE_URL {' '.join(self.env)}", *_exports(env)]

    def _script(self, name: str, *lines: str) -> Path:
        path = self._work / name
        text = "\n".join([f"#!{self._bash}", *lines, ""])
        path.write_text(text, encoding="utf-8", errors="surrogateescape")
        path.chmod(0o700)
        return path

    @staticmethod
    def _write_json(path: Path, value: object) -> Path:
        path.write_bytes(msgspec.json.encode(value))
        return path


def _exports(env: Mapping[str, str]) -> list[str]:
    names = [name for name in env if name.isascii() and name.isidentifier()]
    # Bash holds some names read-only, which is no reason to fail the command.
    return [*(f"export {name}={shlex.quote(env[name])} 2>/dev/null" for name in names), ":"]
