"""Runs `tare tokens`, and makes one result for each arm."""

import hashlib
import random
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from tare import counting
from tare.errors import InputError, unknown_name
from tare.hosts.registry import open_host
from tare.savers import Saver, select
from tare.terminal import Progress, quiet
from tare.tokens.arms import ArmRunner
from tare.tokens.mcp_config import read_mcp_config
from tare.tokens.mcp_costs import server_costs
from tare.tokens.outcomes import Arm
from tare.tokens.plan import Plan
from tare.tokens.redaction import Redactor
from tare.tokens.report_inputs import ReportInputs
from tare.tokens.result import ScenarioSet, TokensResult
from tare.tokens.scenarios import Workspace, load, of_commands, open_repository, open_sample
from tare.tokens.show import seen_in
from tare.tokens.stack import start_stack
from tare.tokens.totals import count_arm, failures
from tare.tokens.tree import Tree, read_tree


def measure(
    plan: Plan, progress: Progress = quiet, show: Callable[[str], None] = quiet
) -> list[TokensResult]:
    """The baseline, the stack and any ablations, or the one arm of `plan.mode`. Writes nothing.

    `show` is given what the agent saw in the scenario `plan.show`.
    """
    savers = select(plan.savers)
    report_inputs = ReportInputs.of(plan, savers)
    tokenizer = counting.tokenizer(plan.tokenizer)
    config = read_mcp_config(plan.mcp_config) if plan.mcp_config else None
    suite = None
    if plan.run:
        suite = of_commands(plan.run)
    elif plan.scenarios:
        suite = load(plan.scenarios)
    with (
        open_sample(suite, progress)
        if plan.sample
        else open_repository(Path(plan.repo or "."), suite, progress)
    ) as workspace:
        by_id = {scenario.id: scenario for scenario in workspace.scenarios}
        if plan.show is not None and plan.show not in by_id:
            raise InputError(f"--show: {unknown_name('scenario', plan.show, by_id)}")
        tree = read_tree(workspace.git)
        runner = ArmRunner(
            workspace.scenarios,
            lambda setup: open_host(plan.host, setup, progress),
            tokenizer,
            progress,
            read_only=suite is None,
            keep_replies=bool(plan.show) or any(saver.role == "proxy" for saver in savers),
        )
        order, rounds = random.Random(plan.seed), []
        for number in range(1, plan.repeat + 1):
            if plan.repeat > 1:
                progress(f"repeat {number}/{plan.repeat}")
            rounds.append(_round(plan, runner, savers, workspace, tree))
            # A saver remembers earlier calls, so their order is part of the spread.
            runner = replace(
                runner, scenarios=order.sample(runner.scenarios, len(runner.scenarios))
            )
        results = _results(plan, tokenizer, workspace, tree, rounds)
    if plan.show:
        whole_arms = [arm for arm in rounds[0] if not arm.ablation]
        show(seen_in(by_id[plan.show], whole_arms))
    results = [
        report_inputs.stamp(result) for result in results if plan.mode in (None, result.mode)
    ]
    if config:
        costs = server_costs(config, savers if plan.savers else [], tokenizer, progress)
        results[0] = msgspec.structs.replace(results[0], server_costs=costs)
    return results


def _round(
    plan: Plan, runner: ArmRunner, savers: Sequence[Saver], workspace: Workspace, tree: Tree
) -> list[Arm]:
    """Runs every arm once, with fresh savers. The baseline always runs, to show what fails."""
    wanted = () if plan.mode == "baseline" else savers
    fingerprint = tree.fingerprint if plan.sample and runner.read_only else ""
    with start_stack(wanted, workspace, runner.progress, fingerprint, plan.host) as stack:
        baseline = runner.baseline(stack)
        tree.require_same(read_tree(workspace.git))
        if plan.mode == "baseline":
            return [baseline]
        stacks = runner.stacks(stack, baseline, ablate=plan.ablate)
        tree.require_same(read_tree(workspace.git))
        return [baseline, *stacks]


def _results(
    plan: Plan,
    tokenizer: counting.Tokenizer,
    workspace: Workspace,
    tree: Tree,
    rounds: Sequence[Sequence[Arm]],
) -> list[TokensResult]:
    redact = Redactor(workspace.repository, [server.env for server in workspace.servers.values()])
    scenarios = workspace.scenarios
    definition = [redact.without_paths(scenarios), sorted(workspace.servers)]
    digest = hashlib.sha256(msgspec.json.encode(definition, order="sorted")).hexdigest()[:16]
    asks = {scenario.id: tokenizer.count(scenario.ask) for scenario in scenarios}
    failed = failures(arm for arms in rounds for arm in arms)
    commands = {"scenario commands": dict(workspace.call_outs)} if workspace.call_outs else {}
    results = []
    for first in rounds[0]:
        identity = first.mode, first.ablation
        runs = [x for arms in rounds for x in arms if (x.mode, x.ablation) == identity]
        counts = [count_arm(arm, scenarios, asks, failed) for arm in runs]
        result = TokensResult(
            mode=first.mode,
            ablation=first.ablation,
            token_source=tokenizer.source,
            tokenizer=tokenizer.name,
            host=plan.host,
            host_version=first.host_version,
            host_prompt_tokens=first.host_prompt_tokens,
            seed=plan.seed,
            workload=ScenarioSet(
                workspace.name, tree.fingerprint, digest, workspace.derived, bool(plan.run)
            ),
            savers=first.savers,
            standing=counts[0].standing,
            totals=counts[0].totals,
            scenarios=counts[0].scenarios,
            repeats=tuple(x.as_repeat() for x in counts) if plan.repeat > 1 else (),
            call_outs=first.call_outs | commands,
        )
        results.append(redact(result))
    return results
