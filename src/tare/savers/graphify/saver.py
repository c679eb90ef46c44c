"""graphify: a question about a symbol goes to `explain` or `query`.

It is installed in a scratch project, and its graph is kept outside the repository.
"""

import json
import re
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

from tare.environments import cached
from tare.errors import SetupError
from tare.hosts import Plugin, ToolCall
from tare.savers import Driver, Installation, Site, Task
from tare.terminal import Lasting

_BUILD_SECONDS = 900
# Its instructions send the model to graphify-out in the repository.
_SETUP = 'rm "$GRAPHIFY_OUT/graph.json"; graphify update . && ln -s "$GRAPHIFY_OUT" graphify-out'
_CANDIDATE = re.compile(r"^  (.+)\n    id: (.+)$", re.MULTILINE)
_ECHO = re.compile(r"^(?:(Ambiguous: |No node matching )'.*'|Graph: .* nodes found$)", re.MULTILINE)


class Graphify(Driver):
    def __init__(self, site: Site) -> None:
        assert site.program
        self._site, self._tried = site, False
        self._fault: SetupError | None = None
        # Its hooks speak once there is a graph, so an empty one stands in until one is needed.
        self._graph = Path(site.settings["GRAPHIFY_OUT"], "graph.json")
        self._graph.parent.mkdir()
        self._graph.write_text("{}")
        on_codex = site.workplace.host == "codex"
        site.run("codex" if on_codex else "claude", "install")
        instructions = site.scratch / ("AGENTS.md" if on_codex else "CLAUDE.md")
        self.installation = Installation(
            instructions=instructions.read_text(encoding="utf-8"),
            programs={"graphify": site.restorer("graphify", site.env, [site.program])},
            plugin=None if on_codex else self._plugin(),  # its hook for Codex does nothing
            setup=_SETUP,
        )

    def _plugin(self) -> Plugin:
        site, folder = self._site, self._graph.parent
        hooks = json.loads((site.scratch / ".claude/settings.json").read_bytes())["hooks"]
        # Their words name the graph's folder, which for a user is in the repository.
        as_usual = shlex.join(["sed", f"s|{folder}|{folder.name}|g"])
        for hook in (x for group in hooks["PreToolUse"] for x in group["hooks"]):
            hook["command"] += f" | {as_usual}"
        # A query silences them for half an hour, which must not reach the next conversation.
        forget = shlex.join(["rm", "-f", str(folder / "cache/last_query_stamp")])
        fresh = {"matcher": "startup", "hooks": [{"type": "command", "command": forget}]}
        hooks["SessionStart"].append(fresh)
        return Plugin(site.name, hooks, site.env)

    def first(self, task: Task) -> list[ToolCall]:
        if not task.symbol:
            return []
        self._build_graph()
        if self._fault:
            raise self._fault
        if task.strategy != "query":
            return [_explain(task.symbol)]
        named = task.keywords if task.symbol in task.keywords else f"{task.symbol} {task.keywords}"
        return [ToolCall.bash(shlex.join(["graphify", "query", named]))]

    def prepare(self, tasks: Sequence[Task]) -> None:
        if any(task.symbol for task in tasks):
            self._build_graph()

    def _build_graph(self) -> None:
        """Build the code graph once. It is slow, so this waits until a scenario needs it."""
        if self._tried:
            return
        self._tried, site = True, self._site
        self._graph.unlink()
        try:
            if site.workplace.fingerprint and site.environment:
                self._restore()
            else:
                self._update()
        except SetupError as error:
            self._fault = error
            site.progress(Lasting(f"warning: {error}"))

    def _update(self) -> None:
        site = self._site
        site.progress("graphify: building the code graph")
        site.run("update", ".", cwd=site.workplace.repository, timeout=_BUILD_SECONDS)

    def _restore(self) -> None:
        """The sample's graph is built once. Each run gets a copy that names its own repository."""
        site, folder = self._site, self._graph.parent

        def build(kept: Path) -> None:
            self._update()
            shutil.copytree(folder, kept / "out")

        key = repr((site.workplace.fingerprint, site.program, site.manifest.env)).encode()
        kept = cached("graphify-sample", key, build) / "out"
        shutil.copytree(kept, folder, copy_function=shutil.copy, dirs_exist_ok=True)
        built_in = (kept / ".graphify_root").read_bytes().strip()
        for file in folder.glob(".graphify_*"):
            file.write_bytes(file.read_bytes().replace(built_in, bytes(site.workplace.repository)))

    def follow_up(self, task: Task, reply: str) -> ToolCall | None:
        if candidates := _CANDIDATE.findall(reply):
            named = (node for path, node in candidates if Path(path).name in task.keywords)
            return _explain(next(named, candidates[0][1]))
        if task.symbol and "(--all lists all" in reply:
            return _explain(task.symbol, "--all")
        if task.symbol and "(truncated" in reply:
            return _explain(task.symbol)
        return None

    def offers_more(self, reply: str) -> bool:
        return (
            bool(_CANDIDATE.search(reply)) or "(--all lists all" in reply or "(truncated" in reply
        )

    def answer(self, call: ToolCall, reply: str) -> str:
        return _ECHO.sub(r"\1", reply)


def _explain(*arguments: str) -> ToolCall:
    return ToolCall.bash(shlex.join(["graphify", "explain", *arguments]))


def start(site: Site) -> Driver:
    return Graphify(site)
