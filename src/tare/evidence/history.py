"""What an audit found about savers on one history: the user's own, or a public team's."""

from collections import defaultdict
from pathlib import Path

import msgspec
from msgspec.structs import replace

from tare.conversation import Kind
from tare.errors import InputError
from tare.evidence.findings import SaverFindings
from tare.evidence.mix import Mix
from tare.evidence.reach import reaches
from tare.evidence.verdict import Verdict
from tare.inputs import convert
from tare.results import read_document

TEAMS = Path(__file__).with_name("teams.json")
"""The public teams' verdicts, which scripts/reference.py writes."""
_TEAMS_OF_HOST = {"claude-code": "claude-code", "claude-code-cli": "claude-code", "codex": "codex"}


class AuditedSaver(msgspec.Struct, frozen=True, kw_only=True):
    """A verdict, and the parts of it that `tare tokens` repeats. In per cent of the bill."""

    verdict: Verdict
    version: str = ""
    standing: float = 0.0
    saved: dict[str, float] = {}
    """What it saves on each family of results, with the likely misses paid."""
    unreplayed: dict[str, float] = {}


class AuditedHistory(msgspec.Struct, frozen=True, kw_only=True):
    """What an audit found on one history. It holds counts and no text, so it can be shared."""

    credit: str = ""
    """Whose work it is. Empty for the user's own."""
    host: str = ""
    conversations: int
    requests: int
    standing_token: float
    prose: float
    schemas: float
    """This and the two above are as in `Mix`."""
    shares: dict[Kind, dict[str, float]]
    """What each kind and family of results cost, in per cent of the bill."""
    savers: dict[str, AuditedSaver] = {}
    stack: AuditedSaver | None = None

    def within_reach(self, *roles: str) -> dict[str, float]:
        """The share of each family that a saver of one of these roles can touch."""
        found: defaultdict[str, float] = defaultdict(float)
        for kind, families in self.shares.items():
            for family, share in families.items():
                if any(reaches(role, kind, family) for role in roles):
                    found[family] += share
        return found


class SaverAudit(msgspec.Struct, frozen=True, kw_only=True):
    """The keys of an audit's result that concern savers."""

    mix: Mix
    verdicts: dict[str, Verdict] = {}
    findings: dict[str, SaverFindings] = {}
    stack_verdict: Verdict | None = None
    stack_findings: SaverFindings | None = None

    def history(self) -> AuditedHistory:
        mix, stack = self.mix, self.stack_verdict
        shares: dict[Kind, dict[str, float]] = {}
        for part in mix.slices:
            families = shares.setdefault(part.kind, {})
            families[part.family] = round(families.get(part.family, 0) + part.share, 4)
        return AuditedHistory(
            credit=mix.credit,
            conversations=mix.conversations,
            requests=mix.requests,
            standing_token=mix.standing_token,
            prose=mix.prose,
            schemas=mix.schemas,
            shares=shares,
            savers={
                # Release 0.2.0 did not say whom a verdict is about.
                name: _judged(replace(verdict, savers=(name,)), self.findings.get(name))
                for name, verdict in self.verdicts.items()
            },
            stack=_judged(stack, self.stack_findings) if stack else None,
        )


def _judged(verdict: Verdict, found: SaverFindings | None) -> AuditedSaver:
    if found is None:
        return AuditedSaver(verdict=verdict)
    return AuditedSaver(
        verdict=verdict,
        version=found.version,
        standing=found.standing or 0.0,
        saved={x.family: round(x.likely_saving, 3) for x in found.families},
        unreplayed=found.unreplayed,
    )


def load_audit(path: Path) -> SaverAudit:
    """Reads the file of `--history`. Raises `InputError`."""
    document = read_document(path)
    remedy = "make one with `tare audit --out FILE`, without --totals"
    if document["kind"] != "audit":
        raise InputError(f"{path}: holds a {document['kind']!r} result, not an audit; {remedy}")
    if not document.get("mix"):
        raise InputError(f"{path}: this audit does not say what its bill is made of; {remedy}")
    return convert(document, SaverAudit, str(path))


def public_teams(host: str) -> tuple[AuditedHistory, ...]:
    """Gives the public teams that use this host, or else all, for a user with no history."""
    teams = msgspec.json.decode(TEAMS.read_bytes(), type=tuple[AuditedHistory, ...])
    return tuple(x for x in teams if _TEAMS_OF_HOST.get(host, x.host) == x.host)
