"""rtk, set up by its own `init` as its README says."""

import json
import re
import shlex
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from tare.errors import SetupError
from tare.hosts import Hook
from tare.savers import Claim, Driver, RecordedResult, Replayed, Rewriter, SaverFault, Site
from tare.savers.rtk_replay import RtkReplay

# What Claude Code puts before the file that CLAUDE.md imports.
_IMPORT_HEADING = (
    "Contents of /home/user/.claude/RTK.md (user's private global instructions for all projects):"
)
_MAX_COMMAND = 30_000
_NO_COMMAND = re.compile("[\0\ud800-\udfff]")
_CANNOT_START = re.compile(r"^rtk: Failed to run .*: Failed to (spawn|execute) ", re.MULTILINE)


class Rtk(Rewriter):
    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self._rewritten = lru_cache(4096)(self._ask_hook)
        self._replay = RtkReplay(site, self._executable)
        agent = "codex" if site.workplace.host == "codex" else "claude"
        own_hook = shlex.join([str(self.programs["rtk"]), "hook", agent])
        self.installation = replace(
            self.installation,
            instructions=_init_codex(site) if agent == "codex" else _init_claude_code(site),
            hook=Hook(site.name, self.rewrite, command=own_hook, bypass=self.bypass),
        )

    def bypass(self, command: str) -> str:
        """The shortest spelling that rtk leaves alone. Its switch covers one simple command."""
        spellings = (command, f"RTK_DISABLED=1 {command}")
        whole = f"eval {shlex.quote(command)}"
        return next((x for x in spellings if self.rewrite(x) is None), whole)

    def crashed(self, reply: str) -> bool:
        return _CANNOT_START.search(reply) is not None

    def replay(self, result: RecordedResult) -> Replayed | None:
        if len(result.command) > _MAX_COMMAND or _NO_COMMAND.search(result.command):
            return None
        rewritten = result.command and self._rewritten(result.command)
        if not rewritten:
            return Replayed(result.text, result.text)
        return self._replay.replay(rewritten, result)

    def _ask_hook(self, command: str) -> str:
        """Ask rtk's hook what it would run in place of `command`. The hook runs nothing."""
        event = json.dumps({"tool_name": "Bash", "tool_input": {"command": command}})
        env = self.site.env | {"PATH": str(self.site.scratch / "nothing")}
        finished = self.site.pipe([self._executable, "hook", "claude"], event, env=env)
        if not finished.ok:
            raise SaverFault(f"`rtk hook claude` failed: {finished.complaint()}")
        answer = json.loads(finished.stdout.strip() or "{}").get("hookSpecificOutput", {})
        return str(answer.get("updatedInput", {}).get("command", ""))

    def counter(self) -> Claim | None:
        try:
            summary = json.loads(self.site.run("gain", "--format", "json"))["summary"]
            return Claim(summary["total_input"], summary["total_output"])
        except (SetupError, ValueError, KeyError):  # the user's own may be of any version
            return None


def _init_claude_code(site: Site) -> str:
    claude = Path(site.settings["CLAUDE_CONFIG_DIR"])
    # Older releases write to ~/.claude, whatever the variable says.
    (site.isolation.home / ".claude").symlink_to(claude)
    claude.mkdir()
    site.run("init", "-g", "--auto-patch")
    main, imported = ((claude / x).read_text(encoding="utf-8") for x in ("CLAUDE.md", "RTK.md"))
    return f"{main}\n{_IMPORT_HEADING}\n\n{imported}"


def _init_codex(site: Site) -> str:
    """Set rtk up for Codex, which imports no file, so its model sees only the file's path."""
    home = site.isolation.home
    (home / ".codex").mkdir()
    site.run("init", "-g", "--codex")
    return (home / ".codex/AGENTS.md").read_text(encoding="utf-8").replace(str(home), "~")


def start(site: Site) -> Driver:
    return Rtk(site)
