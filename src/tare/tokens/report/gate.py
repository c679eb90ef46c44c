"""The token gate's report."""

from tare.reporting import Answer, Block, Paragraph, Table, to_markdown
from tare.tokens.facts import describe
from tare.tokens.gate import GateSide, TokenGate
from tare.tokens.report.notes import notes
from tare.wording import counted, per_cent

_ROOM_FOR_NOTES = 12
"""The lines of the screen that the verdict and the table leave free."""


def render_gate(gate: TokenGate) -> str:
    return to_markdown("Token comparison", gate_layout(gate))


def gate_layout(gate: TokenGate) -> list[Block]:
    header = ["Run", "Savers", "Baseline", f"Tokens ({gate.token_source})", "Saved %"]
    rows = [["old", *_cells(gate.old)], ["new", *_cells(gate.new)]]
    lost = [f"{key}: its saver now loses {describe(x)}" for key, x in gate.newly_lost.items()]
    failed = [f"{key} now fails: {reason}" for key, reason in gate.newly_failed.items()]
    step = "Each run's own report says what happened in each scenario: tare report FOLDER/*.json"
    return [
        Answer(_verdict(gate)),
        Table(header, rows if gate.scenarios != 0 else [], 2, where="both"),
        *notes([*lost, *failed], _ROOM_FOR_NOTES, "tare compare --out FILE writes them all"),
        Paragraph(step if gate.tripped else "", where="screen"),
    ]


def _verdict(gate: TokenGate) -> str:
    if gate.scenarios == 0:
        return "The gate tripped: no scenario succeeded in both runs, so nothing was compared."
    old, new, limit = gate.old, gate.new, gate.threshold_percent
    if old.saved_percent is None or new.saved_percent is None:
        change = f"the tokens changed by {gate.worse_by:+.1f}% (they may grow by {limit:g}%)"
    else:
        change = (
            f"the saving went from {per_cent(old.saved_percent)} to {per_cent(new.saved_percent)} "
            f"(it may fall by {limit:g} points)"
        )
    answers = len(gate.newly_lost) + len(gate.newly_failed)
    lost = counted(answers, "scenario") if answers else "no scenario"
    outcome = "tripped" if gate.tripped else "passed"
    return f"The gate {outcome}: {change}, and {lost} newly lost an answer."


def _cells(side: GateSide) -> list[str]:
    savers = ", ".join(f"{name} {version or ''}".strip() for name, version in side.savers.items())
    return [
        savers or "none",
        "-" if side.baseline_tokens is None else f"{side.baseline_tokens:,}",
        f"{side.tokens:,}",
        "-" if side.saved_percent is None else per_cent(side.saved_percent),
    ]
