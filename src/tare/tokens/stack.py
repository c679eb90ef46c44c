"""The savers of one arm: what they install in its host, and who takes each scenario."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec

from tare.counting import Tokenizer
from tare.errors import InputError, SetupError
from tare.hosts import Hook, HookError, HostSetup, Instructions, Server
from tare.savers import ROLES, Driver, McpCall, Saver, Task, Workplace, bundled, route
from tare.savers.saver import MANIFEST
from tare.terminal import Progress
from tare.tokens.guarded import GuardedDriver
from tare.tokens.result import SaverResult
from tare.tokens.scenarios import Scenario, Workspace


@dataclass(frozen=True)
class Stack:
    """The savers that run together on one arm."""

    workplace: Workplace
    drivers: tuple[GuardedDriver, ...] = ()
    """The savers that started, in routing order."""
    states: dict[str, SaverResult] = field(default_factory=dict)
    """Every saver that was asked for."""
    _rewrites: dict[tuple[str, str], str | HookError | None] = field(default_factory=dict)

    def of(self, drivers: Iterable[GuardedDriver]) -> "Stack":
        """The stack of only these savers."""
        chosen = tuple(drivers)
        return replace(self, drivers=chosen, states={x.name: self.states[x.name] for x in chosen})

    @property
    def replaced(self) -> set[str]:
        """The servers of the catalogue that stand behind a router."""
        return {name for driver in self.drivers for name in driver.installation.replaces}

    @property
    def call_outs(self) -> dict[str, dict[str, int]]:
        return {driver.name: dict(driver.call_outs) for driver in self.drivers if driver.call_outs}

    @property
    def proxies(self) -> list[Driver]:
        return [x.driver for x in self.drivers if x.role == "proxy"]

    def task(self, scenario: Scenario, driver: Driver) -> Task:
        """Tells a saver what it may know of a scenario, which is never its facts."""
        call = scenario.call
        return Task(
            keywords=scenario.keywords or scenario.ask,
            run=scenario.run,
            call=McpCall(call.server, call.tool, call.arguments) if call else None,
            symbol=scenario.symbol,
            noise=scenario.noise,
            timeout=scenario.timeout,
            strategy=self.states[driver.name].strategy or "",
        )

    def taker(self, scenario: Scenario) -> Driver | None:
        """Finds the saver that takes a scenario. A rewriter may leave a command to the next."""
        for driver in sorted(self.drivers, key=lambda x: ROLES.index(x.role)):
            hook = driver.installation.hook if driver.role == "rewriter" else None
            if route([driver], self.task(scenario, driver)) and (
                hook is None or self._rewritten(hook, str(scenario.run))
            ):
                return driver
        return None

    def intercepts(self, command: str) -> bool:
        return any(self._rewritten(hook, command) for hook in self._hooks())

    def setup(self, tokenizer: Tokenizer) -> HostSetup:
        catalogue = [replace(x, listed=x.name not in self.replaced) for x in self.workplace.servers]
        servers = (*catalogue, *(x for driver in self.drivers for x in driver.installation.servers))
        for name, uses in Counter(server.name for server in servers).items():
            if uses > 1:
                raise InputError(
                    f"two MCP servers are named {name!r}; "
                    "rename the scenario file's, or leave out one saver"
                )
        return HostSetup(
            cwd=self.workplace.repository,
            env=self.workplace.env,
            tokenizer=tokenizer,
            instructions=tuple(
                Instructions(driver.name, driver.installation.instructions)
                for driver in self.drivers
                if driver.installation.instructions
            ),
            servers=servers,
            hook=self._one_hook(),
            prelude="".join(driver.installation.prelude for driver in self.drivers),
            plugins=tuple(x.installation.plugin for x in self.drivers if x.installation.plugin),
        )

    def _hooks(self) -> list[Hook]:
        return [x.installation.hook for x in self.drivers if x.installation.hook]

    def _one_hook(self) -> Hook | None:
        """Joins the rewriters' hooks into one, in which the first that wants a command has it."""
        hooks = self._hooks()

        def rewrite(command: str) -> str | None:
            found = next(filter(None, (self._rewritten(hook, command) for hook in hooks)), None)
            if isinstance(found, HookError):
                raise found
            return found

        if len(hooks) > 1:
            env = {name: value for hook in reversed(hooks) for name, value in hook.env.items()}
            return Hook(hooks[0].saver, rewrite, env)
        return replace(hooks[0], rewrite=rewrite) if hooks else None

    def _rewritten(self, hook: Hook, command: str) -> str | HookError | None:
        key = hook.saver, command
        if key not in self._rewrites:
            try:
                self._rewrites[key] = hook.rewrite(command)
            except HookError as error:
                self._rewrites[key] = error
        return self._rewrites[key]


@contextmanager
def start_stack(
    savers: Sequence[Saver], workspace: Workspace, progress: Progress, fingerprint: str, host: str
) -> Iterator[Stack]:
    """Starts the savers. One that cannot start is `unavailable`, and the others go on."""
    catalogue = tuple(
        Server(name, (server.command, *server.args), {**workspace.env, **server.env})
        for name, server in workspace.servers.items()
    )
    workplace = Workplace(workspace.repository, workspace.env, catalogue, fingerprint, host)
    drivers, states = [], {}
    with ExitStack() as running:
        for saver in savers:
            progress(f"starting {saver.name}")
            try:
                driver = running.enter_context(saver.start(workplace, progress))
            except SetupError as error:
                state = SaverResult(status="unavailable", role=saver.role, reason=str(error))
            else:
                drivers.append(GuardedDriver(driver))
                state = SaverResult(
                    status="ok",
                    role=saver.role,
                    version=driver.version or None,
                    origin=driver.origin or None,
                    caveat=saver.manifest.caveat or None,
                    strategy=saver.strategies[0] or None,
                    strategies=dict.fromkeys(filter(None, saver.strategies), 0),
                )
            states[saver.name] = msgspec.structs.replace(state, path=_own_path(saver))
        yield Stack(workplace, tuple(drivers), states)


def _own_path(saver: Saver) -> str | None:
    """Gives the path of a saver that is not bundled, as `--with` takes it."""
    if any(saver.file == x.file for x in bundled()):
        return None
    path = saver.file.parent if saver.file.name == MANIFEST else saver.file
    return f"./{path.relative_to(Path.cwd())}" if path.is_relative_to(Path.cwd()) else str(path)
