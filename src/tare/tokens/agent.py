"""The scripted agent: the same steps on every host, and each of them is paid for."""

from msgspec.structs import replace

from tare.hosts import Host, Observation, StandingCost, ToolCall
from tare.savers import Driver, SaverFault
from tare.tokens.facts import describe, missing
from tare.tokens.misses import answer, dead_end, fault_judgement, judge, last_line, shown
from tare.tokens.outcomes import ScenarioOutcome
from tare.tokens.result import CallStep, ScenarioCall
from tare.tokens.scenarios import ANY_EXIT, Scenario
from tare.tokens.stack import Stack

_NOT_RUN = (126, 127)
"""The shell's statuses for a command that it could not start."""


def plain_call(scenario: Scenario) -> ToolCall:
    if scenario.call:
        return ToolCall.mcp(scenario.call.server, scenario.call.tool, scenario.call.arguments)
    if scenario.read:
        return ToolCall.read(scenario.read, scenario.lines)
    return ToolCall.bash(str(scenario.run))


class ScriptedAgent:
    """Answers scenarios in one conversation with one host, and notes every call."""

    def __init__(self, host: Host, stack: Stack, *, keep_replies: bool = False) -> None:
        self._host, self._stack, self._keep_replies = host, stack, keep_replies
        self._lookups: dict[str, StandingCost] = {}
        self._prepared: list[ToolCall] = []

    def without_savers(self, scenario: Scenario) -> ScenarioOutcome:
        outcome = ScenarioOutcome()
        self._plain_steps(scenario, outcome)
        return outcome

    def with_savers(
        self, scenario: Scenario, baseline: ScenarioOutcome, *, rerun: bool = True
    ) -> ScenarioOutcome:
        """Tries the saver that takes the scenario, and falls back on the plain call.

        Without `rerun`, that retry is charged as `baseline` and not made again.
        """
        driver = self._stack.taker(scenario)
        outcome = ScenarioOutcome(saver=driver.name if driver else None, varies=baseline.varies)
        if scenario.exit == ANY_EXIT:
            scenario = replace(scenario, exit=baseline.calls[0].exit_code)
        try:
            if driver and self._saver_steps(scenario, driver, outcome, silent=baseline.silent):
                return outcome
        except SaverFault as fault:
            outcome.judgement = fault_judgement(str(fault))
        if rerun:
            self._plain_steps(scenario, outcome)
        else:
            outcome.retry_as(baseline)
        return outcome

    def _plain_steps(self, scenario: Scenario, outcome: ScenarioOutcome) -> None:
        seen = self._call(plain_call(scenario), "plain", scenario, outcome)
        outcome.silent = seen.empty
        any_will_do = scenario.exit == ANY_EXIT and seen.exit_code not in _NOT_RUN
        if seen.fault != "timeout" and seen.exit_code != scenario.exit and not any_will_do:
            status = f"exited with {seen.exit_code}, not {max(0, scenario.exit)}"
            what = f"the command {status}" if scenario.run else "the call failed"
            outcome.failure = f"{what}: {last_line(seen)}"
            return
        lost = missing(scenario.facts, shown(seen))
        if lost and scenario.narrow and not seen.fault:
            seen = self._call(ToolCall.bash(scenario.narrow), "narrow", scenario, outcome)
            lost = missing(lost, shown(seen))
        if seen.fault:
            step = outcome.calls[-1].step
            outcome.failure = f"the {step} call timed out after {scenario.timeout:g} s"
        elif lost:
            hint = "; the host cut the output, so add or change `narrow`" if seen.cut else ""
            outcome.failure = f"no output showed {describe(lost)} as a whole word{hint}"

    def _saver_steps(
        self, scenario: Scenario, driver: Driver, outcome: ScenarioOutcome, *, silent: bool
    ) -> bool:
        """Makes the saver's calls, and says whether the answer survived."""
        task = self._stack.task(scenario, driver)
        *preparations, last = driver.first(task)
        # An agent looks a tool up once, however often it then calls it.
        for call in [x for x in preparations if x not in self._prepared]:
            seen = self._call(call, "saver", scenario, outcome)
            if seen.exit_code != 0 or not driver.found(task, seen.text):
                outcome.judgement = dead_end(scenario, seen)
                return False
            self._prepared.append(call)
        seen = self._call(last, "saver", scenario, outcome, hooked=driver.role == "rewriter")
        judgement = outcome.judgement = judge(scenario, driver, seen, silent=silent)
        if judgement.miss == "facts" and (follow_up := driver.follow_up(task, seen.text)):
            seen = self._call(follow_up, "follow-up", scenario, outcome)
            if seen.fault:
                outcome.judgement = dead_end(scenario, seen)
                return False
            return not missing(judgement.lost_facts, answer(scenario, driver, seen))
        return judgement.miss is None

    def _call(
        self,
        call: ToolCall,
        step: CallStep,
        scenario: Scenario,
        outcome: ScenarioOutcome,
        hooked: bool = False,
    ) -> Observation:
        # On a real host a bypass costs tokens, so it is written only where it is needed.
        bypass = (
            not hooked and call.tool == "Bash" and self._stack.intercepts(call.arguments["command"])
        )
        seen = self._host.call(call, timeout=scenario.timeout, bypass=bypass)
        if seen.lookup:
            self._lookups[call.tool] = seen.lookup
        if call.tool in self._lookups:
            outcome.lookups.append(self._lookups[call.tool])
        if self._keep_replies:
            outcome.replies.append(seen.text)
        outcome.calls.append(
            ScenarioCall(
                tool=seen.call.tool,
                arguments=seen.call.arguments,
                exit_code=seen.exit_code,
                raw_tokens=seen.raw_tokens,
                seen_tokens=seen.seen_tokens,
                call_tokens=seen.call_tokens,
                step=step,
                raw_extrapolated=seen.raw_extrapolated,
                cut=seen.cut,
                rewritten=seen.rewritten,
            )
        )
        return seen
