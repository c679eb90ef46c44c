"""Result files of every kind: reading them, reporting on them, and their JSON Schemas."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from tare.audit import report as audit_report
from tare.audit.comparison import AuditComparison
from tare.audit.comparison_report import render_audit_comparison
from tare.audit.result import AuditResult
from tare.errors import InputError, unknown_name
from tare.frameworks import report as frameworks_report
from tare.frameworks.compare.report import render_comparison
from tare.frameworks.compare.result import ComparisonResult
from tare.frameworks.result import FrameworksResult
from tare.inputs import convert
from tare.replay import report as replay_report
from tare.replay.compare import report as recordings_report
from tare.replay.compare.result import RecordingComparison
from tare.replay.result import ReplayResult
from tare.results import ResultFile, read_document
from tare.tokens import report as tokens_report
from tare.tokens.gate import TokenGate
from tare.tokens.report.gate import render_gate
from tare.tokens.result import TokensResult
from tare.trial.judge import TrialResult
from tare.trial.judge import report as trial_report

KINDS: dict[str, type[ResultFile]] = {
    str(record.__struct_config__.tag): record
    for record in (
        FrameworksResult,
        ComparisonResult,
        TokensResult,
        TokenGate,
        AuditResult,
        ReplayResult,
        AuditComparison,
        TrialResult,
        RecordingComparison,
    )
}


class Report(NamedTuple):
    markdown: str
    findings: object
    """What `--json` prints."""


def load(path: str | Path) -> ResultFile:
    """Read a result file of any kind."""
    document = read_document(Path(path))
    if document["kind"] not in KINDS:
        raise InputError(f"{path}: {unknown_name('kind', document['kind'], KINDS)}")
    return convert(document, KINDS[document["kind"]], str(path))


def build_report(results: Sequence[ResultFile]) -> Report:
    kinds = sorted({str(result.__struct_config__.tag) for result in results})
    if len(kinds) != 1:
        raise InputError(f"a report needs results of one kind, not: {', '.join(kinds) or 'none'}")
    if arms := [result for result in results if isinstance(result, TokensResult)]:
        summary = tokens_report.summarise(arms)
        return Report(tokens_report.render(summary), summary)
    if machines := [result for result in results if isinstance(result, FrameworksResult)]:
        findings = {"standings": frameworks_report.standings(machines)}
        if len(machines) > 1:
            return Report(frameworks_report.render_platforms(machines), findings)
        return Report(frameworks_report.render(machines[0]), findings)
    match results:
        case [AuditResult() as audit]:
            return Report(audit_report.render(audit), audit)
        case [AuditComparison() as shifts]:
            return Report(render_audit_comparison(shifts), shifts)
        case [ComparisonResult() as comparison]:
            return Report(render_comparison(comparison), comparison)
        case [ReplayResult() as replay]:
            return Report(replay_report.render(replay), replay)
        case [RecordingComparison() as recordings]:
            return Report(recordings_report.render(recordings), recordings)
        case [TrialResult() as trial]:
            return Report(trial_report.render(trial), trial)
        case [TokenGate() as gate]:
            return Report(render_gate(gate), gate)
    raise InputError(f"a report takes one {kinds[0]!r} result, not {len(results)}")


def schema(kind: str) -> dict[str, Any]:
    """The JSON Schema of a result file of this kind, as docs/schemas publishes it."""
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {**dialect, **msgspec.json.schema(KINDS[kind])}
