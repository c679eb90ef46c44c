"""The real hosts against a provider whose cache and prices are worked out here, apart from tare."""

import json
import sys
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from tare import environments, processes
from tare.conversation import Usage
from tare.counting import tokenizer
from tare.gateway import Reply, write_reply
from tare.hosts import claude_code_cli
from tests.hosts.codex.program import run_codex

SERVER = {"command": sys.executable, "args": [str(Path(__file__).with_name("idle_server.py"))]}
SONNET, OPUS, HAIKU = "claude-sonnet-4-6", "claude-opus-4-6", "claude-haiku-4-5"
PRICES = {  # dollars a million tokens: newly cached, read from the cache, output
    SONNET: (3.75, 0.3, 15),
    OPUS: (6.25, 0.5, 25),
    HAIKU: (1.25, 0.1, 5),
    "gpt-5.2": (1.75, 0.175, 14),
    "gpt-5.6-terra": (2.5, 0.2, 12),
    "gpt-5.6-sol": (6.25, 0.5, 30),
    "gpt-5.6-luna": (0.25, 0.02, 1.2),
}


class Provider:
    """It reads the longest whole earlier request that a new one begins with."""

    def __init__(self):
        self.script, self.log, self.requests = [], [], []
        self._cached = set()

    def forget(self):
        self._cached.clear()

    def __call__(self, request):
        texts = [x.text for x in request.prompt.pieces if not x.deferred]
        sizes = [tokenizer().count(text) for text in texts]
        held = [n for n in range(len(texts) + 1) if (request.model, *texts[:n]) in self._cached]
        self._cached.add((request.model, *texts))
        read = sum(sizes[: max(held, default=0)])
        usage = Usage(cache_write=sum(sizes) - read, cache_read=read, output=20)
        self.log.append((request.model, usage))
        self.requests.append(request)
        call = self.script.pop(0) if self.script else None
        reply = Reply("Next.", (call,) if call else (), id=f"msg_{len(self.log)}", usage=usage)
        raw = write_reply(request, reply)
        spawn = b'"name":"spawn_agent"'  # a `Call` has no namespace
        return replace(raw, body=raw.body.replace(spawn, b'"namespace":"collaboration",' + spawn))

    def paid_again(self):
        """What the last request paid for the one before it, beyond reading it."""
        (_, before), (model, now) = self.log[-2:]
        assert now.cache_read == 0
        return before.context * (PRICES[model][0] - PRICES[model][1]) / 1e6


def bill(log, model=None):
    return sum(
        tokens * price / 1e6
        for own, usage in log
        for tokens, price in zip(
            (usage.cache_write, usage.cache_read, usage.output), PRICES[model or own], strict=True
        )
    )


def plant_pause(folder, minutes):
    """Moves all that has been written so far into the past."""
    for path in folder.rglob("*.jsonl"):
        rows = [json.loads(line) for line in path.read_text().splitlines()]
        for row in rows:
            if "timestamp" in row:
                time = datetime.fromisoformat(row["timestamp"]) - timedelta(minutes=minutes)
                row["timestamp"] = f"{time.astimezone(UTC):%Y-%m-%dT%H:%M:%S.%f}"[:-3] + "Z"
        lines = (json.dumps(row, ensure_ascii=False, separators=(",", ":")) for row in rows)
        path.write_text("".join(f"{line}\n" for line in lines))


def add_skill(home, name, fields=""):
    (home / "skills" / name).mkdir(parents=True)
    about = "Use this when the user asks to release the shop, and follow its steps in order."
    text = f"---\nname: {name}\ndescription: {about}\n{fields}---\nRun the tests first.\n"
    (home / "skills" / name / "SKILL.md").write_text(text)


class ClaudeCode:
    def __init__(self, url, isolation):
        assert url.startswith("http://127.0.0.1:")
        root = environments.ensure(claude_code_cli.FOLDER).root
        [self._program] = root.glob("lib/*/site-packages/claude_agent_sdk/_bundled/claude")
        self.home, self.cwd = isolation.home / ".claude", isolation.home / "shop"
        self.transcripts, self.servers = self.home / "projects", {}
        self.home.mkdir()
        self.cwd.mkdir()
        self.env = isolation.env() | {
            "ANTHROPIC_API_KEY": "tare-dummy-key",
            "ANTHROPIC_BASE_URL": url,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_TELEMETRY": "1",
            "MCP_CONNECTION_NONBLOCKING": "false",
        }

    def command(self, *arguments):
        argv = [self._program, *arguments]
        finished = processes.run(argv, env=self.env, cwd=self.cwd, timeout=300)
        assert finished.ok, finished.complaint()

    def say(self, prompt, *flags, model=SONNET):
        self.command(
            *("--print", "--permission-mode=dontAsk", "--allowed-tools=Bash,Skill,Agent,mcp__busy"),
            f"--mcp-config={json.dumps({'mcpServers': self.servers})}",
            *(f"--model={model}", *flags, "--", prompt),
        )

    def paste(self, step):
        (self.home / "settings.json").write_text(step.paste)


class Codex:
    def __init__(self, url, folder):
        self._url, self.home, self.cwd = url, folder / "codex", folder / "shop"
        self.transcripts, self.settings = self.home / "sessions", ""
        self.cwd.mkdir()

    def add_server(self, name):
        self.settings += f"[mcp_servers.{name}]\nrequired = true\n"
        self.settings += "".join(f"{key} = {json.dumps(x)}\n" for key, x in SERVER.items())

    def say(self, prompt, *, resume=False, model="gpt-5.6-terra"):
        options = {"settings": self.settings, "arguments": ("resume", "--last") * resume}
        run_codex(self._url, self.home, self.cwd, prompt, model=model, **options)

    def paste(self, step):
        """As the step says: a table that is there already gets only the line."""
        for table in step.paste.split("\n\n"):
            header = table.partition("\n")[0]
            if header.startswith("[mcp_servers."):
                self.settings = self.settings.replace(header, table)
            else:
                self.settings += f"{table}\n"
