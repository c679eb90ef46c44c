"""The savers' part of an audit's report."""

from collections.abc import Iterator, Mapping
from textwrap import shorten

from tare.audit.result import AuditResult, Outlook
from tare.evidence import ASSUMPTIONS, Verdict, trials_in_words, trials_section
from tare.judging.findings import SaverFindings
from tare.reporting import Block, Notes, Paragraph, Table, section
from tare.wording import counted, per_cent, sentence

_TITLE = "What each saver is worth (estimated)"
_SCREEN_NOTES = 2
_MEANING = (
    "Each saver is judged alone. A range is what it would have taken off the bill if the agent had "
    "taken the same steps, with its standing cost and its misses paid. A miss is a cut that lost "
    "something which the agent went on to write. It costs the whole result and one more request. "
    "One more step in twenty erases a saving of 5%, so less than that does not count."
)


def savers_section(result: AuditResult) -> list[Block]:
    if not result.outlook:
        return []
    if not result.verdicts:
        return _without_verdicts(result, result.outlook)
    verdicts, findings = dict(sorted(result.verdicts.items())), result.findings
    header = "Saver", "Off the bill, same steps", "Bill in trials", "Verdict"
    rows = [
        (name, x.range_in_words, trials_in_words(x.trials), x.verdict_in_brief)
        for name, x in verdicts.items()
    ]
    urgent = [f"{name}: {sentence(x.fault)}" for name, x in verdicts.items() if x.fault]
    urgent += [findings[name].caveat for name in verdicts if findings[name].caveat]
    shown = urgent[:_SCREEN_NOTES]
    notes = [note for name in verdicts for note in _notes(name, result, result.outlook)]
    in_use = [
        f"{name} was already in use in {counted(count, 'conversation')}"
        + (", which its figures leave out." if name in verdicts else ".")
        for name, count in result.outlook.already_used.items()
    ]
    return [
        *section(
            _TITLE,
            Table(header, rows, 4, where="both"),
            Notes(
                [shorten(x, 190 // len(shown), placeholder="...") for x in shown], where="screen"
            ),
            Notes(urgent),
            Paragraph(_MEANING),
            _coverage(verdicts, findings),
            Notes(notes + in_use),
            *section("Cuts and misses, by family", _families(findings), level=3),
        ),
        *trials_section([trial for x in verdicts.values() for trial in x.trials]),
    ]


def _without_verdicts(result: AuditResult, outlook: Outlook) -> list[Block]:
    """A result of release 0.1.0, which checked no cut against what the agent needed."""
    rows = [
        [name, *(per_cent(result.share(x)) if x else "-" for x in amounts)]
        for name, saver in sorted(outlook.savers.items())
        for amounts in [(saver.ceiling, saver.standing, saver.replay and saver.replay.saved)]
    ]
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
    worth, found = result.verdicts[name], result.findings[name]
    if worth.fault:
        return
    if not worth.replayed:
        yield f"Nothing went through {name}: its range is a bound, as if all in its reach vanished."
    elif found.stretches:
        yield f"{name} was sent {found.stretches} of the stretches between compactions, each whole."
    else:
        yield f"{name} was tried on {found.tried:,} of {counted(found.results, 'result')}."
    if reason := outlook.savers[name].reason:
        yield f"{name} could not be started, so its standing cost is left out: {sentence(reason)}"
    if found.failures:
        yield f"{name} crashed on {counted(found.failures, 'result')}. Each counts as a miss."
    if widest := worth.widest:
        width = f"{worth.doubts[widest]:.1f} points"
        yield f"The range of {name} depends most on {ASSUMPTIONS[widest]}: {width} of its width."
    for strategy, words in found.other_strategies.items():
        yield f"{name} does best when called as {found.strategy}. As {strategy}, it gives {words}."


def _families(findings: Mapping[str, SaverFindings]) -> Table:
    header = "Saver", "Family", "Tried", "Cut", "Checked", "Missed", "Taken off", "Misses cost"
    rows = [
        (name, x.family, x.tried, x.cut, x.checked, x.missed, *map(per_cent, shares))
        for name, found in sorted(findings.items())
        for x in found.families
        for shares in [(x.taken_off, x.misses_cost)]
    ]
    return Table(header, rows, 2)
