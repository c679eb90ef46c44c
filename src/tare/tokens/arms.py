"""Running the arms: the baseline, the full stack, and the ablations made from their calls."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from threading import Thread

import msgspec

from tare.counting import Tokenizer
from tare.hosts import Host, HostSetup, StandingCost
from tare.savers import Driver, SaverFault
from tare.terminal import Progress, advance, quiet
from tare.tokens.agent import ScriptedAgent
from tare.tokens.outcomes import Arm, ScenarioOutcome, tokens_spent
from tare.tokens.result import SaverCounter, SaverResult
from tare.tokens.scenarios import Scenario
from tare.tokens.stack import Stack
from tare.tokens.steadiness import steady_baseline

_StrategyOutcomes = dict[str, dict[str, ScenarioOutcome]]
"""A saver's outcomes, by strategy."""


@dataclass(frozen=True)
class ArmRunner:
    """Runs the scenarios once for each arm: without savers, and with each stack of them."""

    scenarios: Sequence[Scenario]
    open_host: Callable[[HostSetup], AbstractContextManager[Host]]
    tokenizer: Tokenizer
    progress: Progress
    read_only: bool = False
    """Whether tare wrote the scenarios, so that none changes what a later call finds."""
    keep_replies: bool = False

    def baseline(self, stack: Stack) -> Arm:
        with self._preparing(stack), self._conversation(stack.of(())) as (host, agent):
            if self.read_only:
                outcomes = {x.id: agent.without_savers(x) for x in self._each("without savers")}
            else:
                outcomes = steady_baseline(
                    agent, self._each("warming up"), self._each("without savers")
                )
            return Arm("baseline", host.standing(), outcomes, host.version, host.prompt_tokens)

    def stacks(self, stack: Stack, baseline: Arm, *, ablate: bool) -> list[Arm]:
        """The full stack, and with `ablate` each saver alone and the stack without it."""
        with ThreadPoolExecutor(1) as pool:
            started = dict(self._start_on_twins(stack, baseline, pool))
            direct = self._run(stack, baseline, "with savers", baseline.outcomes)
        direct = replace(direct, savers=_with_counters(direct.savers, stack.drivers))
        for driver in stack.drivers:
            direct = self._with_best_strategy(
                stack.of([driver]), baseline, direct, started.get(driver.name)
            )
        stack = replace(stack, states=direct.savers)
        full = self._proxied(stack, baseline, direct)
        if not ablate:
            return [full]
        working = stack.of(x for x in stack.drivers if full.savers[x.name].status == "ok")
        return [full, *self._ablations(working, baseline, direct)]

    @contextmanager
    def _preparing(self, stack: Stack) -> Iterator[None]:
        """Lets savers do slow work during the block, unless scenarios may change the files."""

        def prepare() -> None:
            for driver in stack.drivers if self.read_only else ():
                driver.prepare([stack.task(x, driver) for x in self.scenarios])

        thread = Thread(target=prepare, daemon=True)  # an interrupted run must not wait for it
        thread.start()
        yield
        thread.join()

    def _start_on_twins(
        self, stack: Stack, baseline: Arm, pool: ThreadPoolExecutor
    ) -> Iterator[tuple[str, Future[_StrategyOutcomes]]]:
        """Starts trying other strategies on copies of the savers. A real host must run alone."""
        silent = replace(self, progress=quiet)
        for driver in stack.drivers if self.read_only and not baseline.host_version else ():
            taken = [x.id for x in self._offered(baseline) if stack.taker(x) is driver]
            if taken and (twin := driver.twin()):
                yield (
                    driver.name,
                    pool.submit(silent._other_strategies, stack.of([twin]), baseline, taken),
                )

    def _other_strategies(
        self, alone: Stack, baseline: Arm, taken: Collection[str]
    ) -> _StrategyOutcomes:
        """Runs a saver's scenarios under each strategy but the first, which the stack uses."""
        ((name, state),) = alone.states.items()
        tried = {}
        for strategy in list(state.strategies)[1:]:
            way = replace(alone, states={name: msgspec.structs.replace(state, strategy=strategy)})
            tried[strategy] = self._run(way, baseline, f"{name} by {strategy}", taken).outcomes
        return tried

    def _with_best_strategy(
        self, alone: Stack, baseline: Arm, full: Arm, begun: Future[_StrategyOutcomes] | None
    ) -> Arm:
        """Tries the saver's other strategies, each on all of its scenarios, and keeps the best."""
        ((name, state),) = alone.states.items()
        taken = {key: x for key, x in full.outcomes.items() if x.saver == name}
        if not (taken and state.strategies):
            return _with_state(full, name, strategy=None, strategies={})
        others = begun.result() if begun else self._other_strategies(alone, baseline, taken)
        tried = {next(iter(state.strategies)): taken, **others}
        tokens = {strategy: tokens_spent(outcomes.values()) for strategy, outcomes in tried.items()}
        best = min(tried, key=lambda x: (any(y.failure for y in tried[x].values()), tokens[x]))
        full = replace(full, outcomes=full.outcomes | tried[best])
        return _with_state(full, name, strategy=best, strategies=tokens)

    def _ablations(self, stack: Stack, baseline: Arm, full: Arm) -> Iterator[Arm]:
        """Yields each saver alone, and the stack without it.

        Only one saver takes a scenario, so any stack's outcome is that of its taker alone.
        """
        alone = {x.name: self._alone(stack.of([x]), baseline, full) for x in stack.drivers}
        for driver in stack.drivers:
            only = self._compose(stack.of([driver]), baseline, full, alone)
            counted = _with_counters(only.savers, [driver])
            yield replace(only, savers=counted, ablation=f"only-{driver.name}")
            others = stack.of(x for x in stack.drivers if x is not driver)
            without = self._compose(others, baseline, full, alone)
            yield replace(without, ablation=f"without-{driver.name}")

    def _alone(self, stack: Stack, baseline: Arm, full: Arm) -> dict[str, ScenarioOutcome]:
        """The outcomes of a stack of one. Only what the full stack gave to another is run."""
        (name,) = stack.states
        outcomes = {key: x for key, x in full.outcomes.items() if x.saver == name}
        due = {x.id for x in self._offered(baseline) if x.id not in outcomes and stack.taker(x)}
        if not due:
            return outcomes
        return outcomes | self._run(stack, baseline, f"{name} alone", due).outcomes

    def _compose(
        self,
        stack: Stack,
        baseline: Arm,
        full: Arm,
        alone: Mapping[str, Mapping[str, ScenarioOutcome]],
    ) -> Arm:
        """Builds a smaller stack's arm from outcomes that were already measured."""
        takers = {x.id: taker for x in self._offered(baseline) if (taker := stack.taker(x))}
        outcomes = baseline.outcomes | {key: alone[x.name][key] for key, x in takers.items()}
        catalogue = [item for item in baseline.loaded if item.name not in stack.replaced]
        installed = self._installed(stack, full)
        states = {
            name: msgspec.structs.replace(x, counter=None) for name, x in stack.states.items()
        }
        arm = replace(full, loaded=(*installed, *catalogue), outcomes=outcomes, savers=states)
        return self._proxied(stack, baseline, arm)

    def _installed(self, stack: Stack, full: Arm) -> list[StandingCost]:
        """Gives a smaller stack's standing costs.

        They may need measuring again, since a host puts words of its own before the first
        instructions.
        """
        items = [item for item in full.loaded if item.saver in stack.states]
        told = [x for x in full.loaded if x.kind == "instructions"]
        if not told or told[0].saver in stack.states or not set(told) & set(items):
            return items
        with self.open_host(replace(stack.setup(self.tokenizer), servers=())) as host:
            own = {(x.kind, x.saver): x for x in host.standing()}
        return [own.get((x.kind, x.saver), x) for x in items]

    def _proxied(self, stack: Stack, baseline: Arm, arm: Arm) -> Arm:
        for proxy in stack.proxies:
            from tare.tokens.proxied import (
                send_through_proxy,  # it brings the gateway, slow to import
            )

            sound = replace(self, scenarios=self._offered(baseline))._each(f"through {proxy.name}")
            try:
                arm = send_through_proxy(proxy, arm, baseline, sound, self.tokenizer)
            except SaverFault as fault:
                arm = replace(arm, loaded=tuple(x for x in arm.loaded if x.saver != proxy.name))
                arm = _with_state(arm, proxy.name, status="failed", reason=str(fault))
        return replace(arm, call_outs=stack.call_outs)

    def _run(self, stack: Stack, baseline: Arm, label: str, due: Collection[str]) -> Arm:
        """Holds one conversation. Scenarios that are not `due` still run, for their effects."""
        offered = {x.id: x for x in self._offered(baseline) if x.id in due}
        for scenario in offered.values():
            stack.taker(scenario)  # a graph is built now, so that its hooks find it
        whole = len(due) == len(self.scenarios)
        runner = replace(self, scenarios=list(offered.values())) if self.read_only else self
        if not (whole or any(scenario.call for scenario in runner.scenarios)):
            stack = replace(stack, workplace=replace(stack.workplace, servers=()))
        outcomes = {key: baseline.outcomes[key] for key in due}
        # Hooks are slow, and their words are charged from the whole conversation alone.
        with self._conversation(stack, plugins=whole) as (host, agent):
            for scenario in runner._each(label):
                plain = baseline.outcomes[scenario.id]
                if scenario.id in offered:
                    # A retry past a router, or past a real host's hook, is not the baseline's call.
                    rerun = whole or not self.read_only or bool(scenario.call or host.version)
                    outcomes[scenario.id] = agent.with_savers(scenario, plain, rerun=rerun)
                elif not (scenario.read or plain.timed_out):
                    agent.without_savers(scenario)
            loaded = host.standing()
            return Arm("stack", loaded, outcomes, host.version, host.prompt_tokens, stack.states)

    def _offered(self, baseline: Arm) -> list[Scenario]:
        """The scenarios on which a saver can be measured."""
        plain = baseline.outcomes
        return [
            x for x in self.scenarios if not plain[x.id].failure and plain[x.id].varies != "always"
        ]

    def _each(self, label: str) -> Iterator[Scenario]:
        for done, scenario in enumerate(self.scenarios):
            self.progress(advance(label, done, len(self.scenarios)))
            yield scenario

    @contextmanager
    def _conversation(
        self, stack: Stack, plugins: bool = True
    ) -> Iterator[tuple[Host, ScriptedAgent]]:
        setup = stack.setup(self.tokenizer)
        with self.open_host(setup if plugins else replace(setup, plugins=())) as host:
            yield host, ScriptedAgent(host, stack, keep_replies=self.keep_replies)


def _with_state(arm: Arm, name: str, **changes: object) -> Arm:
    return replace(
        arm, savers=arm.savers | {name: msgspec.structs.replace(arm.savers[name], **changes)}
    )


def _with_counters(
    states: Mapping[str, SaverResult], drivers: Sequence[Driver]
) -> dict[str, SaverResult]:
    counted = dict(states)
    for driver in drivers:
        state = states[driver.name]
        try:
            claim = driver.counter()
        except SaverFault as fault:
            counted[driver.name] = msgspec.structs.replace(state, reason=str(fault))
        else:
            counter = claim and SaverCounter(driver.name, claim.before_tokens, claim.after_tokens)
            counted[driver.name] = msgspec.structs.replace(state, counter=counter)
    return counted
