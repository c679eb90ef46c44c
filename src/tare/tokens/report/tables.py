"""The report's tables. Each row of token counts names its source."""

from collections.abc import Iterable, Mapping, Sequence

from tare.evidence import Verdict, trials_in_words
from tare.evidence.layout import STACK
from tare.evidence.words import figure, in_words, range_in_words
from tare.reporting import Code, Table, phrase
from tare.tokens.bill import Bill
from tare.tokens.findings.accounts import ScenarioAccount
from tare.tokens.findings.contribution import Contribution
from tare.tokens.findings.saving import Saving
from tare.tokens.findings.summary import Comparison, LoneArm, Summary
from tare.wording import dollars, per_cent

_MAX_FACTS = 5
"""A cell names this many lost facts, and counts the rest."""
_MAX_ACTION = 80
"""A command is cut to this many characters, so that its table stays readable."""
_MISSES = {
    "exit-status": "changed the exit status",
    "empty": "gave an empty reply",
    "crash": "crashed",
    "timeout": "timed out",
}
_STEPS = {"follow-up": "its follow-up", "plain": "the plain call", "narrow": "the narrow call"}


def savings(titles: Sequence[str], rows: Iterable[tuple[Sequence[str], Saving, str]]) -> Table:
    """Each row is its words, one figure on both arms, and that figure's source."""
    cells = [
        [*words, *_counts(x.baseline, x.stack, x.saved), per_cent(x.saved_percent), source]
        for words, x, source in rows
    ]
    return Table([*titles, "Baseline", "Stack", "Saved", "Saved %", "Source"], cells, len(titles))


def verdicts(summary: Comparison) -> Table:
    net = {x.saver: x.net for x in summary.by_saver}
    judged = [(name, net[name], x) for name, x in summary.verdicts.items() if name in net]
    if len(judged) != 1:
        judged.append((STACK, summary.total.saved, summary.stack_verdict))
    rows = [(name, f"{saved:,}", in_words(x)) for name, saved, x in judged]
    return Table(["Saver", "Tokens saved here", "On a real bill"], rows, (0, 2), where="both")


def ranges(summary: Comparison) -> Table:
    rows = [
        (
            name,
            figure(x.likely),
            range_in_words(x),
            "" if name == STACK else trials_in_words(x.trials),
        )
        for name, x in _with_stack(summary.verdicts, summary.stack_verdict, summary).items()
    ]
    return Table(["Saver", "Likely", "Off the bill, same steps", "Bill in trials"], rows, 4)


def teams(summary: Comparison) -> Table | None:
    if not summary.real_work.credit:
        return None
    rows = {
        team.credit: _with_stack(team.verdicts, team.stack_verdict, summary)
        for team in summary.real_work.histories
    }
    names = list(next(iter(rows.values())))
    cells = [[credit, *map(_likely_and_range, row.values())] for credit, row in rows.items()]
    return Table(["History", *names], cells, len(names) + 1)


def _with_stack(
    each: Mapping[str, Verdict], stack: Verdict, summary: Comparison
) -> dict[str, Verdict]:
    """Gives the working savers' verdicts, and the stack's unless it is just one saver."""
    working = {name: x for name, x in each.items() if summary.savers[name].status == "ok"}
    return working if len(working) == 1 else working | {STACK: stack}


def _likely_and_range(verdict: Verdict) -> str:
    words = range_in_words(verdict)
    return words if verdict.likely is None else f"{figure(verdict.likely)} ({words})"


def totals(summary: Comparison) -> Table:
    rows = {"Input": summary.input, "Output": summary.output, "Total": summary.total}
    return savings(["Tokens"], (([name], x, summary.token_source) for name, x in rows.items()))


def walk(summary: Comparison) -> Table:
    steps, source = summary.walk, summary.token_source
    raw = "estimated, extrapolated" if steps.extrapolated else source
    rows = [
        (["As advertised", "first results only, raw against filtered"], steps.as_advertised, raw),
        (["After the host's cuts", "the same, as the model sees them"], steps.after_cuts, source),
        (["Best case", "plus asks, calls and standing cost"], steps.best_case, source),
        (["Checked", "plus retries: the totals above"], steps.checked, source),
    ]
    return savings(["Tokens", "Counts"], rows)


def savers(summary: Comparison) -> Table:
    source = summary.token_source
    rows = [
        [
            *(x.saver, *_counts(x.scenarios, x.retried, x.gross, x.standing, x.net)),
            *("never" if x.calls_to_repay is None else f"{x.calls_to_repay:,}", source),
        ]
        for x in summary.by_saver
    ]
    if rest := summary.total.saved - sum(x.net for x in summary.by_saver):
        rows.append(["(no saver's doing)", "", "", "", "", f"{rest:,}", "", source])
    header = ["Saver", "Took", "Retried", "Saved", "Standing", "Net", "Calls to repay", "Source"]
    return Table(header, rows)


def strategies(summary: Comparison) -> Table:
    rows = [
        [name, way, "yes" if way == saver.strategy else "no", f"{tokens:,}", summary.token_source]
        for name, saver in summary.savers.items()
        for way, tokens in sorted(saver.strategies.items())
    ]
    return Table(["Saver", "Strategy", "Judged on", "Tokens in its scenarios", "Source"], rows, 3)


def counters(summary: Comparison) -> Table:
    rows = []
    for name, saver in summary.savers.items():
        if claim := saver.counter:
            taken = [x.total for x in summary.scenarios if x.saver == name]
            own = Saving.between(claim.before_tokens, claim.after_tokens)
            ours = Saving.between(sum(x.baseline for x in taken), sum(x.stack for x in taken))
            rows.append(([name, "its own counter"], own, claim.token_source))
            rows.append(([name, "tare, retries paid"], ours, summary.token_source))
    return savings(["Saver", "Counted by"], rows)


def bill(estimate: Bill) -> Table:
    rows = [
        [
            *(name, *map(dollars, (x.baseline.usd, x.stack.usd, x.saved_usd))),
            *(per_cent(x.saved_percent), x.turns_to_erase or "no gain", "estimated"),
        ]
        for name, x in (("With caching", estimate.cached), ("Without caching", estimate.uncached))
    ]
    return Table(
        ["Bill", "Baseline", "Stack", "Saved", "Saved %", "Turns to erase", "Source"], rows
    )


def scenarios(summary: Comparison) -> Table:
    source, rows = summary.token_source, []
    for x in summary.scenarios:
        status = x.status if x.checked else f"{x.status}, unchecked"
        calls = f"{x.calls.baseline} → {x.calls.stack}"
        rows.append(([x.id, _action(x.action), x.saver or "none", status, calls], x.total, source))
    for name, saving in (("Standing cost", summary.standing), ("Total", summary.total)):
        rows.append(([name, "", "", "", ""], saving, source))
    return savings(["Scenario", "Plain call", "Saver", "Status", "Calls"], rows)


def losses(summary: Comparison) -> Table:
    rows = [
        [
            *(x.saver, x.id, _what_happened(x)),
            ", then ".join(_STEPS.get(step, step) for step in x.retries) or "none",
            *("yes" if x.misleading else "no", f"{x.retry_tokens:,}", summary.token_source),
        ]
        for x in sorted(summary.scenarios, key=lambda x: x.saver or "")
        if x.miss or x.exit_status
    ]
    header = ["Saver", "Scenario", "What it did", "Retries", "Would have misled"]
    return Table([*header, "Retry tokens", "Source"], rows, 5)


def _what_happened(scenario: ScenarioAccount) -> str:
    clauses: list[list[str]] = []
    if scenario.miss in _MISSES:
        reason = scenario.reason or _MISSES[scenario.miss]
        clauses.append([f"a fault: {reason}" if scenario.fault else reason])
    if scenario.lost_facts and scenario.miss in ("facts", "exit-status"):
        facts = [[Code(" + ".join(fact))] for fact in scenario.lost_facts[:_MAX_FACTS]]
        more = len(scenario.lost_facts) - len(facts)
        clauses.append(["lost ", *_joined(facts, ", "), f" and {more:,} more" if more else ""])
    if scenario.exit_status and scenario.miss != "exit-status":
        verb = "hid" if scenario.exit_status == "hidden" else "changed"
        clauses.append([f"{verb} the exit status"])
    return phrase(*_joined(clauses, "; "))


def _joined(groups: Sequence[Sequence[str]], separator: str) -> list[str]:
    """Like `str.join`, but the spans stay apart, so that each `Code` is still one."""
    spans: list[str] = []
    for group in groups:
        spans += [separator, *group] if spans else group
    return spans


def ablation(found: Contribution, source: str) -> list[Table]:
    stacks = [
        [
            *(" + ".join(x.savers) or "no savers", *_counts(x.total.stack, x.total.saved)),
            *(per_cent(x.total.saved_percent), source, x.turns, dollars(x.usd)),
        ]
        for x in found.stacks
    ]
    each = [[x.saver, *_counts(x.alone.saved, x.in_stack.saved), source] for x in found.verdicts]
    worse = [
        ([saver.saver, x.scenario, _action(x.action)], x.total, source)
        for saver in found.verdicts
        for x in saver.makes_worse
    ]
    header = ["Stack tried", "Tokens", "Saved", "Saved %", "Source", "Turns", "Bill (estimated)"]
    return [
        Table(header, stacks),
        Table(["Saver", "Saved alone", "Saved by joining the rest", "Source"], each),
        savings(["Saver, alone", "Makes worse", "Plain call"], worse),
    ]


def lone_arm(summary: LoneArm) -> Table:
    parts = [*summary.scenarios.items(), ("Standing cost", summary.standing)]
    rows = [
        [name, *_counts(x.input_tokens, x.output_tokens, x.total), summary.token_source]
        for name, x in (*parts, ("Total", summary.totals))
    ]
    return Table(["Scenario", "Input", "Output", "Total", "Source"], rows)


def servers(summary: Summary) -> Table:
    """A row for each MCP server and router, and a column for each host."""
    costs = [cost for cost in summary.server_costs if cost.tokens is not None]
    hosts = list(dict.fromkeys(cost.host for cost in costs))
    tools = {(cost.server, cost.router): cost.tools for cost in costs}
    cells = {(cost.server, cost.router, cost.host): f"{cost.tokens:,}" for cost in costs}
    rows = [
        [server, router or "none", count, *(cells.get((server, router, x), "") for x in hosts)]
        for (server, router), count in tools.items()
    ]
    header = [f"MCP server ({summary.token_source})", "Router", "Tools shown"]
    return Table([*header, *(f"Tokens on {host}" for host in hosts)], rows, 2, where="both")


def versions(summary: Summary) -> Table:
    rows = [
        [name, x.role, x.status, x.version or "", x.origin or x.reason or ""]
        for name, x in summary.savers.items()
    ]
    return Table(["Saver", "Role", "Status", "Version", "Origin, or remedy"], rows, 5)


def _counts(*numbers: int) -> list[str]:
    return [f"{number:,}" for number in numbers]


def _action(text: str) -> str:
    return text and Code(text if len(text) <= _MAX_ACTION else text[: _MAX_ACTION - 1] + "…")
