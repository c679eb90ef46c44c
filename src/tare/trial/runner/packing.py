"""Moving a started saver from this machine into a kit, which unpacks in the agent's sandbox.

A saver is started once, in an empty project. Its scratch folders are copied, and their paths are
rewritten, so each run begins with the same fresh saver and none of its code runs outside it.
"""

import json
import re
import shlex
import shutil
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from tare import environments, processes
from tare.errors import InputError
from tare.hosts import Hook
from tare.savers import Driver, Rewriter, Saver, Site, Workplace
from tare.savers.rewriters import Filter
from tare.savers.saver import MANIFEST
from tare.terminal import Progress
from tare.trial.runner.harbor import FOLDER as HARBOR_FOLDER

KIT = PurePosixPath("/opt/tare")
AGENT_VARIABLES = KIT / "agent-variables"
"""A file of the agent's environment, for the commands that a saver runs on its behalf."""
HOOK_LOG = "saver-hooks.log"
"""Among the agent's logs: a line for each call of a hook, with its saver, status and answer."""
RELAY_VARIABLE = "ANTHROPIC_BASE_URL"
_AGENT_PATH = "/tare-agent-path"
"""Stands for the agent's PATH, which differs from task to task."""
_MARK = "TARE FILLS THIS IN"
"""Stands in a script for a value that is known only inside the sandbox."""
_PROXY_PORT = 18080
"""Any port will do, since each sandbox has a network of its own."""
_SYSTEM = ("/usr/bin/", "/bin/")
_PROXY_VARIABLE = re.compile(r"(?i)(https?|all|no)_proxy|NODE_USE_ENV_PROXY")


@dataclass
class PackedSaver:
    """A saver's parts, by their paths in the sandbox."""

    name: str
    version: str = ""
    instructions: str = ""
    servers: dict[str, str] = field(default_factory=dict)
    """The program of each MCP server."""
    hooks: dict[str, list[Any]] = field(default_factory=dict)
    rewrites: bool = False
    """Whether one of its hooks sees every shell command."""
    skills: str = ""
    commands: tuple[str, ...] = ()
    """The commands that the model may choose to run."""
    setup: list[str] = field(default_factory=list)
    """Commands that run in the task's repository before the agent starts."""
    proxy: str = ""
    """Shell lines that start its proxy, and point the agent at it."""
    environments: list[Path] = field(default_factory=list)
    """Folders of tare's cache that it needs, each at its own path."""

    def copy_skills(self, kit: Path, target: Path) -> None:
        source = kit / PurePosixPath(self.skills).relative_to(KIT)
        shutil.copytree(source, target, dirs_exist_ok=True)


def pack(saver: Saver, host: str, kit: Path, progress: Progress) -> PackedSaver:
    """Write the saver's files under `kit`, which stands for `KIT`."""
    if saver.role == "router":
        raise InputError(
            f"{saver.name} stands before your MCP servers, and a trial's agent has none; "
            "measure it with `tare tokens --mcp-config FILE`"
        )
    with processes.scratch_folder() as project:
        env = {"PATH": f"{_AGENT_PATH}:/usr/bin:/bin", "BASH_ENV": str(AGENT_VARIABLES)}
        with saver.open_site(Workplace(project, env, host=host), progress) as site:
            return _Packer(saver, site, kit).pack(saver.start_at(site))


class _Packer:
    def __init__(self, saver: Saver, site: Site, kit: Path) -> None:
        self._saver, self._site, self._kit = saver, site, kit
        self._place = KIT / "savers" / saver.name
        self._moves = {str(site.workplace.repository): "/app"}
        self._packed = PackedSaver(saver.name)
        self._scripts = 0

    def pack(self, driver: Driver) -> PackedSaver:
        site, packed, installation = self._site, self._packed, driver.installation
        self._copy_files()
        packed.version = driver.version
        packed.instructions = self._moved(installation.instructions)
        for name, program in installation.programs.items():
            self._write(KIT / "bin" / name, f'exec {shlex.quote(str(program))} "$@"')
        if hook := installation.hook:
            command = self._logged(self._hook_command(driver, hook), site.env | dict(hook.env))
            group = {"matcher": "Bash", "hooks": [{"type": "command", "command": command}]}
            packed.hooks["PreToolUse"], packed.rewrites = [group], True
        else:  # a rewriter's program is for its hook to call
            packed.commands = tuple(installation.programs)
        for server in installation.servers:
            packed.servers[server.name] = self._script(
                server.env, f"exec {shlex.join(server.argv)}"
            )
        if plugin := installation.plugin:
            if plugin.skills:
                packed.skills = str(self._place / "skills")
                shutil.copytree(plugin.skills, self._here(self._place / "skills"))
            for event, groups in deepcopy(dict(plugin.hooks)).items():
                for entry in (entry for group in groups for entry in group["hooks"]):
                    entry["command"] = self._logged(entry["command"], plugin.env)
                packed.hooks.setdefault(event, []).extend(groups)
        if "~/" in packed.instructions:  # they send the model to a file that was installed there
            packed.setup.append(f"cp -R {self._moved(str(site.isolation.home))}/. ~")
        if installation.setup:
            packed.setup.append(self._script(site.env, f"PATH={KIT}/bin:$PATH", installation.setup))
        if site.manifest.proxy:
            packed.proxy = self._proxy()
        return packed

    def _copy_files(self) -> None:
        """Copy the saver's own files and no others: a lone TOML file may lie in the
        user's project.
        """
        site, own = self._site, self._place / "files"
        folders = {site.scratch: self._place / "scratch"}
        folders[site.isolation.home.parent] = self._place / "user"
        files = [site.program] if site.program else []
        for table in site.manifest.tables.values():
            files.append(site.locate(table.command[0]))
            named = (x.replace("{folder}", str(site.folder)) for x in table.command[1:])
            files += [site.folder / x for x in named if (site.folder / x).is_file()]
        if self._saver.file.name == MANIFEST:
            folders[site.folder] = own
        else:
            self._moves[str(site.folder)] = str(own)
        if site.environment:
            self._needs(site.environment.root)
            if (site.folder / "requirements.txt").exists():
                self._needs(environments.python_runtime().parents[1])
            if (site.folder / "package.json").exists():
                self._needs(environments.node_runtime().parents[1])
        self._moves |= {str(source): str(target) for source, target in folders.items()}
        for source, target in folders.items():
            hidden = shutil.ignore_patterns(".*") if source == site.folder else None
            shutil.copytree(source, self._here(target), symlinks=True, ignore=hidden)
        for file in files:
            cached = file.is_relative_to(environments.cache_folder() / "environments")
            if not cached and not str(file).startswith(_SYSTEM):
                if not file.is_relative_to(site.folder):
                    self._moves[str(file)] = str(self._place / "programs" / file.name)
                shutil.copy(file, self._here(PurePosixPath(self._moved(str(file)))))
        self._here(own / "-")  # its proxy starts there
        for path in list(self._here(self._place).rglob("*")):
            self._rewrite_paths(path)

    def _rewrite_paths(self, path: Path) -> None:
        if path.is_symlink():
            target = self._moved(str(path.readlink()))
            path.unlink()
            path.symlink_to(target)
        elif path.is_file() and b"\0" not in (content := path.read_bytes()):
            text = content.decode(errors="surrogateescape")
            if (moved := self._moved(text)) != text:
                path.write_bytes(moved.encode(errors="surrogateescape"))

    def _hook_command(self, driver: Driver, hook: Hook) -> str:
        if hook.command:
            return hook.command
        site = self._site
        rule: dict[str, Any] = {"mark": _MARK}
        if type(driver) is Filter:
            rule |= {"match": driver.table.match, "piped": driver.piped(_MARK)}
        elif isinstance(driver, Rewriter) and type(driver).rewrite is Rewriter.rewrite:
            table = driver.table
            arguments = site.fill(table.command[1:], command=_MARK)
            rule |= {"argv": [str(site.locate(table.command[0])), *arguments]}
            rule |= {"rewrites": table.rewrites, "leaves": table.leaves, "timeout": table.timeout}
        else:
            raise InputError(
                f"{site.name} rewrites commands in its saver.py, which cannot run in the sandbox; "
                "give its Hook a `command`"
            )
        python, program = environments.python_runtime(), KIT / "tare_hook.py"
        self._needs(python.parents[1])
        shutil.copy(HARBOR_FOLDER / program.name, self._here(program))
        return shlex.join([str(python), "-I", "-S", str(program), json.dumps(rule)])

    def _logged(self, command: str, env: Mapping[str, str]) -> str:
        """Wrap a hook so that its calls are logged, since the agent says nothing when one fails."""
        note = f"printf '%s %s %s\\n' {self._site.name} $status \"${{answer//$'\\n'/ }}\""
        return self._script(
            env,
            f"answer=$(bash -c {shlex.quote(command)}); status=$?",
            f"{note} >>/logs/agent/{HOOK_LOG}",
            'printf %s "$answer"; exit $status',
        )

    def _proxy(self) -> str:
        site, table = self._site, self._site.manifest.proxy
        assert table
        values = {"port": str(_PROXY_PORT), "upstream": _MARK}
        argv = [str(site.locate(table.command[0])), *site.fill(table.command[1:], **values)]
        env = site.env | site.fill(table.env, **values)
        upstream = f"${{{RELAY_VARIABLE}:-https://api.anthropic.com}}"
        start = f"cd {self._place}/files && exec {shlex.join(argv)}"
        program = self._script(env, start, late={_MARK: upstream})
        return "\n".join(
            [
                f"{program} </dev/null >/logs/agent/{site.name}.log 2>&1 &",
                f"until (: </dev/tcp/127.0.0.1/{_PROXY_PORT}) 2>/dev/null; do",
                f"  kill -0 $! && ((SECONDS < {table.timeout:.0f})) ||",
                f"    {{ echo '{site.name} did not start' >&2; exit 1; }}",
                "  sleep 0.1",
                "done",
                f"export {RELAY_VARIABLE}=http://127.0.0.1:{_PROXY_PORT}",
            ]
        )

    def _script(
        self, env: Mapping[str, str], *lines: str, late: Mapping[str, str] | None = None
    ) -> str:
        """Write a script with the saver's variables. `late` marks what only the sandbox can fill
        in.
        """
        exports = [
            f"export {name}={shlex.quote(value)}"
            for name, value in env.items()
            if not _PROXY_VARIABLE.fullmatch(name) and name not in ("USER", "LOGNAME", "PATH")
        ]
        folders = env.get("PATH", _AGENT_PATH).split(":")
        path = ('"$PATH"' if x == _AGENT_PATH else shlex.quote(x) for x in folders)
        text = "\n".join([*exports, f"export PATH={':'.join(path)}", *lines])
        for mark, expansion in (late or {}).items():  # a mark holds a space, so it is in quotes
            text = text.replace(mark, f"'\"{expansion}\"'")
        self._scripts += 1
        return self._write(self._place / f"script-{self._scripts}", text)

    def _write(self, target: PurePosixPath, text: str) -> str:
        file = self._here(target)
        file.write_text(f"#!/bin/bash\n{self._moved(text)}\n", "utf-8", "surrogateescape")
        file.chmod(0o755)
        return str(target)

    def _here(self, target: PurePosixPath) -> Path:
        path = self._kit / target.relative_to(KIT)
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def _moved(self, text: str) -> str:
        sources: Sequence[str] = sorted(self._moves, key=len, reverse=True)
        pattern = f"(?:{'|'.join(map(re.escape, sources))})(?![\\w.-])"
        return re.sub(pattern, lambda found: self._moves[found[0]], text)

    def _needs(self, folder: Path) -> None:
        self._packed.environments.append(folder)
