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
from tare.savers.rtk_filters import choose_filter

# What Claude Code puts before the file that CLAUDE.md imports.
_IMPORT_HEADING = (
    "Contents of /home/user/.claude/RTK.md (user's private global instructions for all projects):"
)
_MAX_COMMAND = 30_000
_NO_ARGUMENT = re.compile("^-|[\0\ud800-\udfff]")
_CANNOT_START = re.compile(r"^rtk: Failed to run .*: Failed to (spawn|execute) ", re.MULTILINE)


class Rtk(Rewriter):
    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self._rewritten = lru_cache(4096)(self._ask_rewrite)
        claude = Path(site.settings["CLAUDE_CONFIG_DIR"])
        # Older releases write to ~/.claude, whatever the variable says.
        (site.isolation.home / ".claude").symlink_to(claude)
        claude.mkdir()
        site.run("init", "-g", "--auto-patch")
        own_hook = shlex.join([str(self.programs["rtk"]), "hook", "claude"])
        main, imported = ((claude / x).read_text(encoding="utf-8") for x in ("CLAUDE.md", "RTK.md"))
        self.installation = replace(
            self.installation,
            instructions=f"{main}\n{_IMPORT_HEADING}\n\n{imported}",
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
        """`rtk rewrite` says whether it would take the command, and runs nothing."""
        if len(result.command) > _MAX_COMMAND or _NO_ARGUMENT.search(result.command):
            return None
        rewritten = result.command and self._rewritten(result.command)
        if not rewritten:
            return Replayed(result.text, result.text)
        if not (name := choose_filter(rewritten, result.text)):
            return None
        piped = self.site.pipe([self._executable, "pipe", "-f", name], result.text)
        if not piped.ok:
            raise SaverFault(f"`rtk pipe -f {name}` failed: {piped.complaint()}")
        return Replayed(piped.stdout, piped.stdout) if piped.stdout.strip() else None

    def _ask_rewrite(self, command: str) -> str:
        finished = self.site.pipe([self._executable, "rewrite", command])
        if finished.exit_code not in (*self.table.rewrites, *self.table.leaves):
            raise SaverFault(f"`rtk rewrite` failed: {finished.complaint()}")
        return finished.stdout.strip() if finished.exit_code in self.table.rewrites else ""

    def counter(self) -> Claim | None:
        try:
            summary = json.loads(self.site.run("gain", "--format", "json"))["summary"]
            return Claim(summary["total_input"], summary["total_output"])
        except (SetupError, ValueError, KeyError):  # the user's own may be of any version
            return None


def start(site: Site) -> Driver:
    return Rtk(site)
