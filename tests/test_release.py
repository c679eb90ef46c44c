"""A program written against a release keeps working: its flags, imports and JSON keys."""

import json

import pytest
from click import Context
from click.testing import CliRunner

from tare import api, cli, environments, formats, hosts, savers
from tests.release import RELEASES, check_promise, flags, printed_keys, schema_keys, surface

each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


@each_release
def test_every_command_keeps_its_flags_and_their_defaults(release):
    context = Context(cli.tare)
    commands = {x: cli.tare.get_command(context, x) for x in cli.tare.list_commands(context)}
    commands["tare"] = cli.tare
    check_promise("flags", [line for item in commands.items() for line in flags(*item)], release)


@each_release
def test_every_kind_of_result_keeps_its_keys(release):
    schemas = {kind: formats.schema(kind) for kind in formats.KINDS}
    lines = [line for kind, x in schemas.items() for line in schema_keys(kind, x, x["$defs"])]
    check_promise("results", lines, release)


@each_release
def test_every_public_name_keeps_its_members_and_parameters(release):
    lines = []
    for_savers = ["Hook", "HookError", "Server", "ToolCall"]
    for module, names in ((api, api.__all__), (savers, savers.__all__), (hosts, for_savers)):
        for name in names:
            lines += surface(f"{module.__name__}.{name}", getattr(module, name))
    check_promise("imports", lines, release)


PRINTERS = {
    "report-tokens": "report baseline.json stack.json",
    "report-arm": "report stack.json",
    "report-frameworks": "report frameworks.json",
    "report-compare": "report compare.json",
    "report-tokens-comparison": "report tokens-comparison.json",
    "report-audit": "report audit.json",
    "compare-tokens": "compare stack.json stack.json",
    "doctor": "doctor",
}
PRINTERS_SINCE_0_2 = {
    "report-audit-comparison": "report audit-comparison.json",
    "report-replay": "report replay.json",
    "report-replay-diverged": "report replay-diverged.json",
    "compare-audits": "compare audit.json audit.json",
    "audit-recording": "audit four-apis.tare --no-replay --out {out}/audit.json",
}
PRINTERS_SINCE_0_3 = {
    "report-trial": "report trial.json",
    "report-trial-dry-run": "report trial-dry-run.json",
    "report-recording-comparison": "report recording-comparison.json",
    "report-replay-dearer": "report replay-dearer.json",
    "report-audit-what-if": "report audit-what-if.json",
    "compare-recordings": "compare suite.tare four-apis.tare",
    "trial-judge": "trial --judge runs.csv --out {out}/trial.json",
    "trial-export": "trial tasks --what-if effort=low --export {out}/job.json",
}
PRINTERS_OF = {
    "0.1.0": PRINTERS,
    "0.2.0": PRINTERS | PRINTERS_SINCE_0_2,
    "0.3.0": PRINTERS | PRINTERS_SINCE_0_2 | PRINTERS_SINCE_0_3,
}


def printed(*arguments):
    finished = CliRunner().invoke(cli.tare, [*arguments, "--json"], catch_exceptions=False)
    return json.loads(finished.stdout)


@each_release
def test_json_keeps_its_keys(release, monkeypatch, tmp_path):
    monkeypatch.chdir(release)
    monkeypatch.setattr(environments, "cache_size", lambda: 0)  # a full cache takes long to walk
    documents = {
        name: printed(*(word.format(out=tmp_path) for word in line.split()))
        for name, line in PRINTERS_OF[release.name].items()
    }
    arms = [api.load("baseline.json"), api.load("stack.json")]
    monkeypatch.setattr(api, "frameworks", lambda **_: api.load("frameworks.json"))
    monkeypatch.setattr(api, "tokens", lambda **_: arms)
    documents["run"] = printed("run", "--out", str(tmp_path))
    lines = [line for item in documents.items() for line in printed_keys(*item)]
    check_promise("printed", lines, release)


@pytest.mark.parametrize(
    ("job", "options", "refusal"),
    [
        (api.frameworks, {"model": "m", "endpoint": "http://127.0.0.1:1", "max_cost": 1}, "Mode B"),
        (api.frameworks, {"everything": True, "python": None, "modes": ["C"]}, "mode 'C'"),
        (api.tokens, {"sample": True, "mcp_config": "x.json", "mode": "neither"}, "neither"),
    ],
)
def test_options_that_no_quick_run_can_use_are_still_known(job, options, refusal):
    with pytest.raises(api.InputError, match=refusal):
        job(**options)
