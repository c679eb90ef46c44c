"""What a saver adds to a host's requests, whether or not it is called.

A locked saver ships this as data. Its test writes that anew under UPDATE_GOLDEN=1.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Literal

import msgspec
from msgspec.structs import replace

from tare import counting
from tare.errors import SetupError
from tare.hosts import HostSetup, Instructions, ToolCall
from tare.hosts.plugins import HookRunner
from tare.hosts.profiles import PROFILES
from tare.hosts.registry import open_host
from tare.inputs import read_text
from tare.savers.interface import Driver, Task
from tare.savers.saver import Saver, empty_workplace
from tare.terminal import Progress, quiet

CallKind = Literal["shell", "search", "read", "mcp"]

_FILE = "standing.json"
_ROUNDS = 12
"""How often each kind of call is tried, to see whether a hook speaks once, at times or always."""
_PROBES: dict[CallKind, ToolCall] = {
    "shell": ToolCall.bash("make test"),
    "search": ToolCall.bash("grep -rn main ."),
    "read": ToolCall.read("main.py"),
    "mcp": ToolCall.mcp("server", "tool", {}),
}


class HookCost(msgspec.Struct, frozen=True):
    """The tokens that a saver's hook adds to one kind of call, and how often it does."""

    on: CallKind
    tokens: int
    most: int | None = None
    """How many such calls of a conversation get the words; None for no limit."""
    every: int = 1

    def at(self, earlier: int) -> int:
        """The tokens added to a call that follows `earlier` ones of its kind."""
        spent = self.most is not None and earlier >= self.most
        return 0 if spent or earlier % self.every else self.tokens


class SaverStanding(msgspec.Struct, frozen=True):
    """A saver's standing cost on Claude Code, which also stands for any unmeasured host."""

    version: str
    deferred_tokens: int
    """The tokens of its instructions, its skills and its tools' names."""
    loaded_tokens: int
    """The same, with its tools' whole schemas in place of their names."""
    lookup_tokens: dict[str, int] = {}
    """By strategy: what its first call loads, where schemas are deferred."""
    hook_words: tuple[HookCost, ...] = ()
    other_hosts: dict[str, "SaverStanding"] = {}

    def on(self, host: str) -> "SaverStanding":
        return self.other_hosts.get(host, self)


def standing(saver: Saver, progress: Progress = quiet) -> SaverStanding:
    """A saver's standing cost: the shipped figures, or else measured now. Raises `SetupError`."""
    shipped = saver.file.with_name(_FILE)
    if saver.needs_environment and shipped.exists():
        return msgspec.json.decode(read_text(shipped), type=SaverStanding)
    return measure_standing(saver, progress)


def measure_standing(saver: Saver, progress: Progress = quiet) -> SaverStanding:
    usual, on_codex = (_measure_on(host, saver, progress) for host in ("claude-code", "codex"))
    return replace(usual, other_hosts={"codex": on_codex})


def _measure_on(profile: str, saver: Saver, progress: Progress) -> SaverStanding:
    with empty_workplace(profile) as workplace:
        (workplace.repository / "main.py").write_text("def main():\n    pass\n")
        with saver.start(workplace, progress) as driver:
            if saver.role == "graph":  # its hooks say more once it has read the code
                driver.first(Task(keywords="main", symbol="main"))
            added = driver.installation
            setup = HostSetup(
                workplace.repository,
                workplace.env,
                counting.tokenizer(),
                (Instructions(saver.name, added.instructions),) if added.instructions else (),
                added.servers,
                plugins=(added.plugin,) if added.plugin else (),
            )
            return _measure(profile, saver, driver, setup)


def _measure(profile: str, saver: Saver, driver: Driver, setup: HostSetup) -> SaverStanding:
    with open_host("raw", setup) as host:
        schemas = [x.input_tokens for x in host.standing() if x.kind == "tools"]
    if len(schemas) < len(setup.servers):
        raise SetupError(f"the MCP server of {saver.name} did not start")
    lookups = dict.fromkeys(saver.strategies, 0)
    with open_host(profile, setup) as host:
        costs = host.standing()
        for strategy in saver.strategies if saver.role == "sandbox" else ():
            task = Task(keywords="result", run="true", noise="high", strategy=strategy)
            loaded = [host.call(call).lookup for call in driver.first(task)]
            lookups[strategy] = sum(x.input_tokens for x in loaded if x)
    return SaverStanding(
        driver.version,
        deferred_tokens=sum(x.input_tokens for x in costs),
        loaded_tokens=sum(x.input_tokens for x in costs if x.kind != "tools") + sum(schemas),
        lookup_tokens=lookups,
        hook_words=tuple(_hook_costs(profile, setup)),
    )


def _hook_costs(profile: str, setup: HostSetup) -> Iterator[HookCost]:
    """Try each kind of call in turn in one conversation, since a hook may have one
    budget for all.
    """
    hooks, rounds, tokens = HookRunner(setup.plugins, setup.cwd), defaultdict(list), {}
    for number in range(_ROUNDS):
        for kind, call in _PROBES.items():
            if words := "\n".join(words for _, words in hooks.before(call)):
                rounds[kind].append(number)
                shown = PROFILES[profile].hook_words(f"PreToolUse:{call.tool}", words)
                tokens[kind] = setup.tokenizer.count(shown)
    for kind, spoke in rounds.items():
        every = spoke[1] - spoke[0] if len(spoke) > 1 else 1
        stopped = spoke[-1] + every < _ROUNDS
        yield HookCost(kind, tokens[kind], spoke[-1] + 1 if stopped else None, every)
