"""Audits six public teams, and writes the verdicts that `tare tokens` shows by default.

./tare --python scripts/reference.py FOLDER [TEAM]...

FOLDER holds each team's transcripts, as TEAM.tar.xz or unpacked in TEAM/. Teams that are not named
keep their verdicts. All six take about ten minutes, most of it for headroom.
"""

import argparse
import tarfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
from msgspec.structs import replace

from tare.audit.run import audit
from tare.evidence.history import TEAMS, AuditedHistory, AuditedSaver, SaverAudit, public_teams
from tare.evidence.mix import REFERENCE
from tare.results import to_json
from tare.terminal import progress

CREDITS = {
    "team": "entireio/cli at 394f81f (64 Claude Code transcripts, early 2026)",
    "ohmyposh": "JanDeDobbeleer/oh-my-posh at 0d1116c (48 Claude Code transcripts, Jul 2026)",
    "packmind": "PackmindHub/context-evaluator at 63679d4 (98 Claude Code transcripts, Feb 2026)",
    "chkit": "obsessiondb/chkit at 8ae9093 (66 Claude Code transcripts, Feb 2026)",
    "mise": "jdx/mise at 08f2394 (62 Codex transcripts, Jul 2026)",
    "cyspbot": "chikachow/cyspbot (80 Codex transcripts, Jun and Jul 2026)",
}
STACK = ("rtk", "context-mode", "graphify")
"""The default savers that tare can install."""
OTHERS = ("headroom", "mcp-compressor")


def audited(folder: Path, team: str, savers: Sequence[str]) -> SaverAudit:
    result = audit([folder], savers=savers, plan=False, progress=progress)
    if faults := {name: x.fault for name, x in result.verdicts.items() if x.fault}:
        raise SystemExit(f"{team}: {faults}")
    found = msgspec.convert(result, SaverAudit, from_attributes=True)
    return replace(found, mix=replace(found.mix, credit=CREDITS[team]))


def history_of(found: SaverAudit) -> AuditedHistory:
    """Billed trials are left out: a result takes them from their own file."""

    def bare(judged: AuditedSaver) -> AuditedSaver:
        return replace(judged, verdict=replace(judged.verdict, trials=()))

    history = found.history()
    assert history.stack
    return replace(
        history,
        host="codex" if "Codex" in history.credit else "claude-code",
        savers={name: bare(x) for name, x in history.savers.items()},
        stack=bare(history.stack),
    )


@contextmanager
def unpacked(folder: Path, team: str) -> Iterator[Path]:
    if (folder / team).is_dir():
        yield folder / team
        return
    with TemporaryDirectory() as scratch, tarfile.open(folder / f"{team}.tar.xz") as archive:
        archive.extractall(scratch, filter="data")
        yield Path(scratch)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("teams", nargs="*", metavar="TEAM", help=", ".join(CREDITS))
    parser.add_argument("--only", choices=["stack", "others"], help="keep the rest's verdicts")
    options = parser.parse_args()
    if unknown := set(options.teams) - set(CREDITS):
        parser.error(f"no such team: {', '.join(sorted(unknown))}")
    teams = {x.credit: x for x in public_teams("raw")}
    for team in options.teams or CREDITS:
        credit = CREDITS[team]
        with unpacked(options.folder, team) as folder:
            if options.only != "others":
                found = audited(folder, team, STACK)
                history, kept = history_of(found), teams[credit].savers if credit in teams else {}
                teams[credit] = replace(history, savers=kept | history.savers)
                if team == "team":
                    REFERENCE.write_text(to_json(found.mix), "utf-8")
            if options.only != "stack":
                others = history_of(audited(folder, team, OTHERS)).savers
                teams[credit] = replace(teams[credit], savers=teams[credit].savers | others)
        TEAMS.write_text(to_json([teams[x] for x in CREDITS.values() if x in teams]), "utf-8")


if __name__ == "__main__":
    main()
