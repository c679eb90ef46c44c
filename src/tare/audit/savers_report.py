"""The savers' part of an audit's report."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from textwrap import shorten

from tare.audit.result import AuditResult, Outlook
from tare.conversation import Kind
from tare.evidence import Verdict, trials_in_words, trials_section
from tare.evidence.findings import SaverFindings
from tare.evidence.layout import LEGEND, STACK
from tare.evidence.words import (
    ASSUMPTIONS,
    figure,
    if_used_well,
    in_a_clause,
    in_words,
    range_in_words,
)
from tare.histories.transcript import RECORDING
from tare.reporting import Block, Notes, Paragraph, Table, section
from tare.wording import counted, listed, per_cent, sentence

_TITLE = "What each saver is worth (estimated)"
_SCREEN_NOTES = 2
"""The screen has room for this many notes under the savers' table."""
_NOTES_WIDTH = 190
"""The notes share two lines of the screen, less what wrapping wastes."""
_MISSES = (
    "A miss is a cut that lost something which the agent went on to write. It costs the whole "
    "result and one more request. A cut is tested only if emptying that result would have been a "
    "miss. The other cuts are charged at the tested ones' rate, and at the low end at its upper "
    "bound."
)
_ENLARGE = "To narrow a range, replay N times as many results: tare audit --sample-factor N"


def savers_section(result: AuditResult) -> list[Block]:
    """Lays out the verdicts. The screen gets a line or two, unless the user named the savers."""
    outlook = result.outlook
    if not outlook or not (outlook.asked_for or _is_coding_work(result)):
        return []
    if not result.verdicts:
        return _without_verdicts(result, outlook)
    verdicts, findings = dict(sorted(result.verdicts.items())), result.findings
    urgent = [f"{name}: {sentence(x.fault)}" for name, x in verdicts.items() if x.fault]
    urgent += [findings[name].caveat for name in verdicts if findings[name].caveat]
    if any(map(_rests_on_the_sample, [*verdicts.values(), result.stack_verdict])):
        urgent.insert(0, _ENLARGE)
    notes = [note for name in verdicts for note in _notes(name, result, outlook)]
    in_use = [
        f"{name} was already in use in {counted(count, 'conversation')}"
        + (", which its figures leave out." if name in verdicts else ".")
        for name, count in outlook.already_used.items()
    ]
    table, answer = _verdicts(result), _answer(result)
    on_screen: list[Block] = [Paragraph(answer, where="screen")]
    if outlook.asked_for or not answer:
        shown = urgent[:_SCREEN_NOTES]
        shown = [shorten(x, _NOTES_WIDTH // len(shown), placeholder="...") for x in shown]
        on_screen = [
            replace(table, where="screen", screen_columns=(0, 2, 4)),
            Paragraph(_condition(result), where="screen"),
            Notes(shown, where="screen"),
        ]
    return [
        *section(
            _TITLE,
            *on_screen,
            Paragraph(answer),
            table,
            Paragraph(_members(result)),
            Notes(urgent),
            Paragraph(LEGEND),
            _coverage(verdicts, findings),
            Notes(notes + in_use),
            *section("Cuts and misses", *_cuts(findings), level=3),
        ),
        *trials_section([trial for x in verdicts.values() for trial in x.trials]),
    ]


def _is_coding_work(result: AuditResult) -> bool:
    """Whether savers apply at all. A recorded app counts as a coding agent if it ran commands."""
    if set(result.history.transcripts) != {RECORDING}:
        return True
    return any(x.kind is Kind.SHELL for x in result.mix.slices) if result.mix else False


def _rests_on_the_sample(verdict: Verdict | None) -> bool:
    return bool(verdict and verdict.verdict == "unclear" and verdict.widest == "sampling")


def _answer(result: AuditResult) -> str:
    """Says what the stack does to the bill. Release 0.2.0 judged no stack, and gets nothing."""
    if not (stack := result.stack_verdict):
        return ""
    if stack.fault:
        why = shorten(stack.fault, _NOTES_WIDTH // 2, placeholder="...")
        return f"The token savers could not be judged: {sentence(why)}"
    name = "The stack of savers"
    if stack.is_bound:
        return f"{name} was not replayed, so only the most that it could save is known."
    return f"{in_a_clause(stack, name)}. {if_used_well(result.verdicts)}".strip()


def _members(result: AuditResult) -> str:
    savers = result.stack_verdict.savers if result.stack_verdict else ()
    return f"The stack is {listed(savers)}, installed together." if len(savers) > 1 else ""


def _condition(result: AuditResult) -> str:
    stack = result.stack_verdict
    if not stack or len(stack.savers) < 2 or stack.high_as_installed is None:
        return ""
    optional = listed(name for name in stack.savers if result.verdicts[name].optional)
    return f"The stack's range holds if the agent never calls the optional tools of {optional}."


def _verdicts(result: AuditResult) -> Table:
    rows = [(name, x, trials_in_words(x.trials)) for name, x in sorted(result.verdicts.items())]
    if (stack := result.stack_verdict) and len(stack.savers) > 1:
        rows.append((STACK, stack, ""))
    header = "Saver", "Likely", "Off the bill, same steps", "Bill in trials", "Verdict"
    cells = [
        (name, figure(x.likely), range_in_words(x), trials, in_words(x)) for name, x, trials in rows
    ]
    return Table(header, cells, len(header))


def _without_verdicts(result: AuditResult, outlook: Outlook) -> list[Block]:
    """Lays out a result of release 0.1.0, which checked no cut against what the agent needed."""
    rows = []
    for name, saver in sorted(outlook.savers.items()):
        costs = saver.ceiling, saver.standing, saver.replay and saver.replay.saved
        rows.append([name, *(per_cent(result.share(x)) if x else "-" for x in costs)])
    table = Table(("Saver", "Can reach", "Standing cost", "Taken off"), rows, where="both")
    remedy = "These are shares of the bill, before any miss. Audit again for a verdict on each."
    return section(_TITLE, table, Paragraph(remedy, where="both"))


def _coverage(verdicts: Mapping[str, Verdict], findings: Mapping[str, SaverFindings]) -> Table:
    header = "Saver", "Version", "Can reach", "Replay covers", "Standing cost", "Misses found"
    rows = [
        (
            name,
            x.version or "-",
            per_cent(x.reach),
            per_cent(x.replayed),
            "unknown" if x.standing is None else per_cent(x.standing),
            verdicts[name].misses,
        )
        for name, x in sorted(findings.items())
    ]
    return Table(header, rows, 2)


def _notes(name: str, result: AuditResult, outlook: Outlook) -> Iterator[str]:
    verdict, found = result.verdicts[name], result.findings[name]
    if verdict.fault:
        return
    if not verdict.replayed:
        yield f"Nothing went through {name}, so its high end is a bound."
    elif found.stretches:
        yield f"{name} was sent {found.stretches} of the stretches between compactions, each whole."
    else:
        yield f"{name} was tried on {found.tried:,} of {counted(found.results, 'result')}."
    if always := found.always_called:
        yield (
            f"If the agent sent {name} every result in its reach, and wrote no filter of its own, "
            f"the saving would likely be {figure(always.likely)} ({range_in_words(always)}). "
            "Its cuts below are of that case."
        )
    if found.loaded_schemas:
        yield (
            f"These figures are for a host that defers MCP schemas. One that loads those of {name} "
            f"up front adds {per_cent(found.loaded_schemas)} more to the bill."
        )
    if reason := outlook.savers[name].reason:
        yield f"{name} could not be started, so its standing cost is left out: {sentence(reason)}"
    if found.failures:
        yield f"{name} crashed on {counted(found.failures, 'result')}. Each counts as a miss."
    if widest := verdict.widest:
        width = f"{verdict.doubts[widest]:.1f} points"
        yield f"The range of {name} depends most on {ASSUMPTIONS[widest]}: {width} of its width."
    for strategy, words in found.other_strategies.items():
        yield f"{name} does best when called as {found.strategy}. As {strategy}, it gives {words}."


def _cuts(findings: Mapping[str, SaverFindings]) -> list[Block]:
    ordered = sorted(findings.items())
    depths = [
        (x.saver, x.depth, x.cut, x.tested, x.missed)
        for _, found in ordered
        for x in found.miss_rates
    ]
    families = [
        (
            name,
            x.family,
            x.tried,
            x.cut,
            x.checked,
            x.missed,
            per_cent(x.taken_off),
            per_cent(x.misses_cost),
            per_cent(x.untested_cost),
        )
        for name, found in ordered
        for x in found.families
    ]
    counts = "Saver", "Family", "Tried", "Cut", "Tested", "Missed"
    return [
        Paragraph(_MISSES if families else ""),
        Table(("Saver", "Depth of cut", "Cut", "Tested", "Missed of those"), depths, 2),
        Table((*counts, "Taken off", "Misses cost", "Untested cuts cost"), families, 2),
    ]
