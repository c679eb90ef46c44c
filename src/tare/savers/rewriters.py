"""Savers that change a command without the model's knowledge: `[rewriter]` and `[filter]`."""

import re
import shlex
from pathlib import Path

from tare import processes
from tare.hosts import Hook, HookError, ToolCall
from tare.savers.interface import Driver, Installation, RecordedResult, Replayed, SaverFault, Task
from tare.savers.placeholders import names_in
from tare.savers.site import Site

_CRASH = "the output filter crashed with status"
_CRASH_STATUS = 125
"""As `env` and `timeout` use it: the wrapper failed, and not the command."""
_FIND_NOTHING_WITH_1 = ("grep", "egrep", "fgrep", "rg")
# Its stderr is shown only if it fails. What it leaves unread is drained, so that the command
# runs to its end.
_FILTER_SCRIPT = """
{{ said=$({{ "$@" 2>&1 >&3; echo " $?"; }} | tail -c 300); }} 3>&1; cat >/dev/null; set -f
case ${{said##* }} in {successes}) exit 0 ;; esac
printf '\\n{crash} %s:' "${{said##* }}"; printf ' %s' ${{said% *}}; exit 1
"""


class _HookDriver(Driver):
    def __init__(self, site: Site) -> None:
        self.site = site
        self.programs: dict[str, Path] = {}
        if site.program:
            name = site.manifest.program
            self.programs[name] = site.launcher(name, [site.program], site.settings)
        self.installation = Installation(
            instructions=site.manifest.instructions,
            hook=Hook(site.name, self.rewrite),
            programs=self.programs,
        )

    def rewrite(self, command: str) -> str | None:
        raise NotImplementedError

    def first(self, task: Task) -> list[ToolCall]:
        return [ToolCall.bash(task.run)] if task.run else []


class Rewriter(_HookDriver):
    """Asks a program which command to run in place of the model's."""

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        assert site.manifest.rewriter
        self.table = site.manifest.rewriter
        self._executable = site.locate(self.table.command[0])

    def rewrite(self, command: str) -> str | None:
        table, site = self.table, self.site
        arguments = site.fill(table.command[1:], command=command)
        finished = processes.run(
            [self._executable, *arguments],
            env=site.env,
            cwd=site.workplace.repository,
            timeout=table.timeout,
            stdin=command.encode(),
        )
        if finished.exit_code not in (*table.rewrites, *table.leaves):
            raise HookError(finished.complaint(), timed_out=finished.exit_code is None)
        rewritten = finished.stdout.strip()
        if finished.exit_code not in table.rewrites or rewritten in ("", command.strip()):
            return None
        if "\0" in rewritten:
            raise HookError("the rewriter printed a NUL character, which no command can hold")
        return self._spell_out_programs(rewritten, command)

    def _spell_out_programs(self, rewritten: str, command: str) -> str:
        """Give a program's full path after a wrapper such as `timeout`, which finds no shell
        function.
        """
        for name, path in self.programs.items():
            wrapped = re.compile(rf"(?<=[\w'\"] ){re.escape(name)}(?= )")
            if not wrapped.search(command):
                rewritten = shlex.quote(str(path)).join(wrapped.split(rewritten))
        return rewritten

    def follow_up(self, task: Task, reply: str) -> ToolCall | None:
        """Every command that the reply offers, in one call: any of them may hold the answer."""
        found = re.finditer(self.table.follow_up, reply) if self.table.follow_up else ()
        commands = dict.fromkeys(offer[0] for offer in found if offer[0])
        return ToolCall.bash("; ".join(commands)) if commands else None

    def offers_more(self, reply: str) -> bool:
        return self.follow_up(Task(keywords=""), reply) is not None


class Filter(_HookDriver):
    """Pipes all of a command's output through a program, and keeps the command's status."""

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        assert site.manifest.filter
        self.table = site.manifest.filter
        self._executable = site.locate(self.table.command[0])
        self._successes = (0, 1) if self._executable.name in _FIND_NOTHING_WITH_1 else (0,)
        script = _FILTER_SCRIPT.format(successes="|".join(map(str, self._successes)), crash=_CRASH)
        argv = ["/bin/sh", "-c", script, "-", str(self._executable)]
        self._launcher = site.restorer(f"{site.name}-filter", site.env, argv)

    def rewrite(self, command: str) -> str | None:
        return self.piped(command) if re.search(self.table.match, command) else None

    def piped(self, command: str) -> str:
        arguments = self.site.fill(self.table.command[1:], command=command)
        output_filter = shlex.join([str(self._launcher), *arguments])
        status = f"(exit $((PIPESTATUS[1] ? {_CRASH_STATUS} : PIPESTATUS[0])))"
        return f"(eval {shlex.quote(command)}) 2>&1 | {output_filter}; {status}"

    def crashed(self, reply: str) -> bool:
        return _CRASH in reply

    def replay(self, result: RecordedResult) -> Replayed | None:
        if not result.command or not re.search(self.table.match, result.command):
            return Replayed(result.text, result.text)
        if "command" in names_in(self.table.command):  # it might run what it is handed
            return None
        argv = [self._executable, *self.site.fill(self.table.command[1:])]
        finished = self.site.pipe(argv, result.text)
        if finished.exit_code not in self._successes:
            raise SaverFault(f"{_CRASH} {finished.exit_code}: {finished.complaint()}")
        return Replayed(finished.stdout, finished.stdout)
