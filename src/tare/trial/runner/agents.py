"""The coding agents that a trial can run: how each is started, and how it takes a saver."""

import json
import re
import shlex
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from tare import environments
from tare.errors import InputError
from tare.gateway import Call
from tare.histories import agents as histories
from tare.hosts import claude_code_cli, codex_cli
from tare.inputs import parse_toml, read_text
from tare.provider import Vendor
from tare.terminal import Progress
from tare.trial.runner.harbor import Json, SandboxAccess
from tare.trial.runner.packing import KIT, PackedSaver
from tare.whatifs import Choice

_CLAUDE_CODE_VERSION = "2.1.358"
"""The version in the locked SDK. Harbor refuses any other, so the tests keep this true."""


class TrialAgent(ABC):
    """A coding agent that a trial can run."""

    name: str
    """Harbor's name for it, which is also tare's."""
    title: str
    command: str
    harbor_class: str
    """The name of its class in tare_agents.py."""
    vendor: Vendor
    default_model: str
    summary_mark: str
    """Words that it puts before the summary, after a compaction."""
    cut_mark: re.Pattern[str]
    """Finds its notice that it cut a command's output."""
    shares_cache: bool
    """Whether a run can read what an earlier run put in the provider's cache."""

    def setting(self, what_if: Choice) -> Json:
        """The settings that apply a what-if. They are the same that the audit tells a user to
        paste.
        """
        if entries := histories.AGENTS[self.name].setting(*what_if):
            return entries
        raise InputError(f"{self.title} has no setting for {what_if}, or ignores that value")

    @abstractmethod
    def locked_version(self) -> str:
        """The version that tare installs, which an exported job asks for too."""

    @abstractmethod
    def install(self, progress: Progress) -> SandboxAccess:
        """Install the agent, and return what the sandbox must show to run it."""

    @abstractmethod
    def entry(self, model: str) -> Json:
        """What both arms share of their entry in a Harbor job's `agents`."""

    @abstractmethod
    def connection(self, url: str, key: str) -> Json:
        """What to add to an entry, so that it talks to the relay."""

    @abstractmethod
    def read_settings(self, file: Path) -> Json:
        """Read a settings file in the agent's own format."""

    @abstractmethod
    def shell_call(self, command: str, tools: Sequence[str]) -> Call:
        """How a model that is offered `tools` runs a command."""

    @abstractmethod
    def wire(self, savers: Sequence[PackedSaver], kit: Path) -> str:
        """Write the savers' files in its format, and give the shell lines that hand them to it."""


class ClaudeCode(TrialAgent):
    name, title, command = "claude-code", "Claude Code", "claude"
    harbor_class, vendor = "ClaudeCode", "anthropic"
    default_model = "claude-sonnet-5-5"
    summary_mark = "This session is being continued from a previous conversation"
    cut_mark = re.compile(r"<persisted-output>|\[\d+ (?:characters|lines) truncated\]")
    shares_cache = True

    def locked_version(self) -> str:
        return _CLAUDE_CODE_VERSION

    def install(self, progress: Progress) -> SandboxAccess:
        folder = claude_code_cli.install(progress).parent
        return SandboxAccess([folder], [folder])

    def entry(self, model: str) -> Json:
        env = {"DISABLE_AUTOUPDATER": "1", "DISABLE_TELEMETRY": "1"}
        if model.startswith("claude-"):
            # Its defaults at Anthropic's address, which it and Harbor drop at any other.
            env |= {
                f"ANTHROPIC_DEFAULT_{x}_MODEL": "" for x in ("HAIKU", "SONNET", "OPUS", "FABLE")
            }
            env |= {"CLAUDE_CODE_SUBAGENT_MODEL": "", "ENABLE_TOOL_SEARCH": "true"}
        return {"env": env, "kwargs": {"config": {}}}

    def connection(self, url: str, key: str) -> Json:
        return {"env": {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": key}}

    def read_settings(self, file: Path) -> Json:
        try:
            settings = json.loads(read_text(file))
        except (ValueError, RecursionError) as error:
            raise InputError(f"{file}: Claude Code's settings must be JSON: {error}") from error
        if not isinstance(settings, dict):
            raise InputError(f"{file}: Claude Code's settings must be a JSON object")
        return settings

    def shell_call(self, command: str, tools: Sequence[str]) -> Call:
        return Call("Bash", {"command": command})

    def wire(self, savers: Sequence[PackedSaver], kit: Path) -> str:
        flags: list[str] = []
        servers: Json = {}
        for saver in savers:
            if saver.instructions:
                _write(kit / f"claude/rules/{saver.name}.md", saver.instructions)
            if saver.hooks or saver.skills:
                plugin = f"plugins/{saver.name}"
                manifest = {"name": saver.name, "hooks": saver.hooks}
                _write(kit / plugin / ".claude-plugin/plugin.json", json.dumps(manifest))
                if saver.skills:
                    saver.copy_skills(kit, kit / plugin / "skills")
                flags.append(f"--plugin-dir={KIT / plugin}")
            servers |= {name: {"command": program} for name, program in saver.servers.items()}
        if servers:
            flags.append(f"--mcp-config={json.dumps({'mcpServers': servers})}")
        (kit / "claude").mkdir(exist_ok=True)
        copy = f'cp -R {KIT}/claude/. "$CLAUDE_CONFIG_DIR"'
        return f'{copy}\ncommand claude {shlex.join(flags)} "$@"'


class Codex(TrialAgent):
    name, title, command = "codex", "Codex", "codex"
    harbor_class, vendor = "Codex", "openai"
    default_model = "gpt-5.6-sol"
    summary_mark = "Another language model started to solve this problem"
    cut_mark = re.compile(r"\d+ (?:tokens|chars) truncated")
    shares_cache = False  # each session has a `prompt_cache_key` of its own

    def locked_version(self) -> str:
        return codex_cli.VERSION

    def install(self, progress: Progress) -> SandboxAccess:
        environment = environments.ensure(codex_cli.FOLDER, progress)
        node = environments.node_runtime()
        path = [environment.program("codex").parent, node.parent]
        return SandboxAccess([environment.root, node.parents[1]], path)

    def entry(self, model: str) -> Json:
        config = {
            "check_for_update_on_startup": False,
            "analytics": {"enabled": False},
            "feedback": {"enabled": False},
            "otel": dict.fromkeys(("exporter", "trace_exporter", "metrics_exporter"), "none"),
            "features": {"plugins": False, "apps": False},
        }
        return {"kwargs": {"config": config, "dangerously_bypass_hook_trust": True}}

    def connection(self, url: str, key: str) -> Json:
        """Add the relay as a provider of its own, since the built-in one would first try a
        WebSocket.
        """
        relay = {"name": "tare", "base_url": f"{url}/v1", "env_key": "OPENAI_API_KEY"}
        config = {"model_provider": "tare", "model_providers": {"tare": relay}}
        return {"env": {"OPENAI_API_KEY": key}, "kwargs": {"config": config}}

    def read_settings(self, file: Path) -> Json:
        return parse_toml(file)

    def shell_call(self, command: str, tools: Sequence[str]) -> Call:
        arguments = {"cmd": command}
        if "exec_command" in tools:
            return Call("exec_command", arguments)
        script = f"text((await tools.exec_command({json.dumps(arguments)})).output)"
        return Call("exec", {"input": script}, free_text=True)

    def wire(self, savers: Sequence[PackedSaver], kit: Path) -> str:
        flags, hooks = [], dict[str, list[Json]]()
        for saver in savers:
            if saver.proxy:
                raise InputError(
                    f"{saver.name} is a proxy for Anthropic's API, and Codex uses OpenAI's"
                )
            if saver.skills:
                saver.copy_skills(kit, kit / "codex/skills")
            for event, groups in saver.hooks.items():
                hooks.setdefault(event, []).extend(groups)
            for name, program in saver.servers.items():
                flags += [
                    "-c",
                    f"mcp_servers.{name}={{command={json.dumps(program)},required=true}}",
                ]
        _write(kit / "codex/AGENTS.md", "\n".join(saver.instructions for saver in savers))
        _write(kit / "codex/hooks.json", json.dumps({"hooks": hooks}))
        copy = f'cp -R {KIT}/codex/. "$CODEX_HOME"'
        return f'{copy}\ncommand codex "$1" {shlex.join(flags)} "${{@:2}}"'


AGENTS: dict[str, TrialAgent] = {agent.name: agent for agent in (ClaudeCode(), Codex())}


def _write(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text, "utf-8", "replace")
