"""The rules of measurement, held against savers made to break them."""

import sys
from pathlib import Path

import pytest

from tare.errors import InputError
from tare.results import to_json
from tare.tokens.plan import Plan
from tare.tokens.report import summarise
from tare.tokens.result import require_alike
from tare.tokens.run import measure
from tests.tokens.repositories import repository
from tests.tokens.runs import by_id, run, saver_file, scenario_file, steps
from tests.waiting import has_ended, wait_until

SERVER = {
    "command": sys.executable,
    "args": [str(Path(__file__).parents[1] / "hosts/catalogue_server.py")],
}
TYPICAL = {
    "short": {"run": "cat notes.txt", "expect": ["needle"]},
    "narrowed": {"run": "seq 50000", "narrow": "seq 50000 | tail -1", "expect": ["50000"]},
    "unchecked": {"run": "ls"},
}


@pytest.fixture
def repo(tmp_path):
    return repository(tmp_path / "repo", {"notes.txt": "hay\nneedle\n"})


@pytest.fixture
def keeps(tmp_path):
    return saver_file(tmp_path, "keeps", "filter", "cat")


def test_totals_are_standing_cost_asks_calls_and_results(repo, keeps):
    _, stack = run(
        repo,
        {"one": {"ask": "x" * 40, "run": "echo 1234567"}},
        keeps,
        tokenizer="bytes/4",
        host="raw",
    )
    # 9 bytes of instructions, 40 of ask and 7 of result; `Bash {"command":"echo 1234567"}` has 31.
    assert (stack.totals.input_tokens, stack.totals.output_tokens) == (3 + 10 + 2, 8)


def test_cutting_what_the_host_would_have_cut_further_is_a_loss(repo, tmp_path):
    saver = saver_file(tmp_path, "cuts", "filter", "head", "-c", "10000")
    command = "echo needle; yes 'some words' | head -c 31000"
    baseline, stack = run(repo, {"long": {"run": command, "expect": ["needle"]}}, saver)
    (plain,), (saved,) = baseline.scenarios, stack.scenarios
    assert saved.calls[0].raw_tokens < plain.calls[0].raw_tokens
    assert saved.calls[0].seen_tokens > 3 * plain.calls[0].seen_tokens


def test_a_saver_that_no_scenario_uses_loses_its_standing_cost(repo, tmp_path):
    saver = saver_file(tmp_path, "idle", "filter", "cat", match="^never")
    baseline, stack = run(repo, TYPICAL, saver, host="raw")
    assert stack.totals.total - baseline.totals.total == stack.standing.total == 3
    assert {scenario.saver for scenario in stack.scenarios} == {None}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("table", "script", "keys", "misses"),
    [
        ("filter", "cat >/dev/null", {}, {"facts", "empty"}),
        ("filter", "exit 3", {}, {"crash"}),
        ("rewriter", "exit 9", {}, {"crash"}),
        ("rewriter", "sleep 600", {"timeout": 0.2}, {"timeout"}),
    ],
    ids=["silent", "filter-crashes", "hook-crashes", "hook-hangs"],
)
def test_a_broken_saver_loses_on_every_scenario(repo, tmp_path, table, script, keys, misses):
    saver = saver_file(tmp_path, "broken", table, "sh", "-c", script, **keys)
    baseline, stack = run(repo, TYPICAL, saver)
    for plain, saved in zip(baseline.scenarios, stack.scenarios, strict=True):
        assert saved.status == "recovered"
        assert saved.calls[1:] == plain.calls
        assert saved.total > plain.total
    assert steps(by_id(stack)["narrowed"]) == ["saver", "plain", "narrow"]
    assert {scenario.miss for scenario in stack.scenarios} == misses


def test_a_fault_in_a_savers_code_names_its_place(repo, tmp_path):
    folder = tmp_path / "raises"
    folder.mkdir()
    (folder / "saver.toml").write_text('role = "sandbox"')
    code = "from tare.savers import Driver\nclass Mine(Driver):\n  def first(self, task): 1 / 0\n"
    (folder / "saver.py").write_text(code + "start = lambda _: Mine()")
    (scenario,) = run(repo, {"noisy": {"run": "ls", "noise": "high"}}, folder)[1].scenarios
    assert (scenario.fault, steps(scenario)) == (True, ["saver", "plain"])
    assert scenario.reason.endswith("ZeroDivisionError: division by zero (saver.py, line 3)")


@pytest.mark.slow
@pytest.mark.parametrize("script", ["sleep 600", "yes"], ids=["hangs", "floods"])
def test_a_filter_that_never_ends_costs_only_its_own_row(repo, tmp_path, keeps, script):
    endless = saver_file(tmp_path, "endless", "filter", "sh", "-c", script, match="^ls")
    scenarios = {"a": {"run": "ls", "timeout": 1.5}, "b": TYPICAL["short"]}
    _, stack = run(repo, scenarios, endless, keeps, tokenizer="bytes/4")
    assert [(x.saver, x.miss) for x in stack.scenarios] == [("endless", "timeout"), ("keeps", None)]


def test_nothing_is_the_right_reply_where_the_plain_call_prints_nothing(repo, keeps):
    _, stack = run(repo, {"clean": {"run": "git diff"}}, keeps)
    assert (stack.scenarios[0].status, stack.scenarios[0].saver) == ("ok", "keeps")


def test_a_rewriter_that_echoes_the_command_has_shown_no_fact(repo, tmp_path):
    saver = saver_file(tmp_path, "parrot", "filter", "echo", "ran: {command}")
    _, stack = run(repo, {"grep": {"run": "grep needle notes.txt", "expect": ["needle"]}}, saver)
    assert stack.scenarios[0].lost_facts == (("needle",),)


@pytest.mark.slow
@pytest.mark.parametrize("mode", [None, "stack"])
def test_failed_scenarios_are_listed_and_in_no_total(repo, keeps, mode):
    failing = {
        "slow": {"run": "sleep 600", "timeout": 0.3},
        "absent": {"run": "cat notes.txt", "expect": ["thread"], "narrow": "ls"},
        "status": {"run": "cat missing.txt"},
        "no-file": {"read": "missing.txt"},
    }
    sound = run(repo, TYPICAL, keeps, mode=mode)
    for arm, alone in zip(run(repo, failing | TYPICAL, keeps, mode=mode), sound, strict=True):
        assert arm.totals == alone.totals
        assert {x.id: x.reason for x in arm.scenarios if x.status == "failed"} == {
            "slow": "the plain call timed out after 0.3 s",
            "absent": "no output showed 'thread' as a whole word",
            "status": "the command exited with 1, not 0: "
            "cat: missing.txt: No such file or directory",
            "no-file": "the call failed: File does not exist.",
        }


def test_a_scenario_that_fails_on_the_stack_arm_leaves_the_baseline_too(repo, tmp_path):
    saver = saver_file(tmp_path, "idle", "filter", "cat", match="^never")
    arms = run(repo, {"once": {"run": "echo >> ../runs; [ $(wc -l < ../runs) -le 3 ]"}}, saver)
    assert [arm.scenarios[0].status for arm in arms] == ["failed", "failed"]
    assert arms[0].totals.total == 0
    assert summarise(arms).total.saved_percent == 0.0


def test_the_raw_host_finds_a_fact_deep_in_long_output(repo, keeps):
    scenarios = {"deep": {"run": "seq 600000", "expect": ["300000"]}}
    assert [arm.scenarios[0].status for arm in run(repo, scenarios, keeps, host="raw")] == [
        "ok"
    ] * 2


def test_a_rewriter_leaves_a_command_to_the_next(repo, tmp_path, keeps):
    first = saver_file(tmp_path, "a-picky", "filter", "cat", match="^ls")
    _, stack = run(repo, TYPICAL, first, keeps)
    assert [scenario.saver for scenario in stack.scenarios] == ["keeps", "keeps", "a-picky"]


def test_a_missing_saver_costs_only_its_own_row(repo, tmp_path, keeps):
    gone = saver_file(tmp_path, "gone", "filter", "no-such-program")
    results = run(repo, TYPICAL, gone, keeps, ablate=True)
    assert {name: x.status for name, x in results[1].savers.items()} == {
        "gone": "unavailable",
        "keeps": "ok",
    }
    assert [result.ablation for result in results] == [None, None, "only-keeps", "without-keeps"]


@pytest.mark.slow
@pytest.mark.parametrize("host", ["claude-code", "raw"])
def test_a_retry_past_a_router_pays_for_the_tool_that_it_needs(repo, tmp_path, host):
    command = [SERVER["command"], *SERVER["args"], "{launch}"]
    invoke = {"tool": "say", "arguments": {"size": 0}}
    router = saver_file(tmp_path, "mute", "router", *command, invoke=invoke)
    call = {"call": {"server": "s", "tool": "say"}, "expect": ["word"]}
    baseline, stack = run(
        repo, {"one": call, "two": call}, router, servers={"s": SERVER}, host=host
    )
    assert ("tools", "s") in [(x.kind, x.name) for x in baseline.standing.items]
    assert [(x.kind, x.name, x.scenario) for x in stack.standing.items if x.saver is None] == [
        ("look-up", "mcp__s__say", "one")
    ]
    assert [steps(scenario) for scenario in stack.scenarios] == [["saver", "plain"]] * 2


def test_ablation_equals_separate_runs(repo, tmp_path):
    scenarios = {
        name: {"run": f"echo {name}; seq 40", "expect": [fact]}
        for name, fact in (("early", "2"), ("late", "39"))
    } | {"call": {"call": {"server": "s", "tool": "say"}}}
    savers = {
        "head": saver_file(tmp_path, "head", "filter", "head", "-5", match="early"),
        "tail": saver_file(tmp_path, "tail", "filter", "tail", "-5", instructions="Read the end."),
    }
    _, _, *ablations = run(repo, scenarios, *savers.values(), servers={"s": SERVER}, ablate=True)
    alone = {key: run(repo, scenarios, x, servers={"s": SERVER})[1] for key, x in savers.items()}
    expected = {
        "only-head": "head",
        "without-head": "tail",
        "only-tail": "tail",
        "without-tail": "head",
    }
    assert [result.ablation for result in ablations] == list(expected)
    for result in ablations:
        separate = alone[expected[result.ablation]]
        assert (result.standing, result.totals) == (separate.standing, separate.totals)
        assert result.scenarios == separate.scenarios


@pytest.mark.slow
def test_repeats_really_run_again_in_a_seeded_order(repo, tmp_path, keeps):
    log = tmp_path / "calls"
    scenarios = {name: {"run": f"echo {name} >> ../calls; cat ../calls"} for name in "abcdef"}
    orders = []
    for seed in (1, 1, 2):
        log.write_text("")
        (arm,) = run(repo, scenarios, keeps, mode="baseline", repeat=3, seed=seed)
        orders.append("".join(log.read_text().split()))
    assert orders[0] == orders[1] != orders[2]
    assert orders[2].startswith("abcdef" + "aabbccddeeff")
    first, second, third = (repeat.totals.total for repeat in arm.repeats)
    assert arm.totals.total == first < second < third


def test_arms_run_apart_are_alike_until_a_source_file_is_edited(repo, keeps):
    (baseline,) = run(repo, TYPICAL, keeps, mode="baseline")
    require_alike(baseline, *run(repo, TYPICAL, keeps, mode="stack"))
    (repo / "notes.txt").write_text("needle\n")
    with pytest.raises(InputError, match="differ in tree"):
        summarise([baseline, *run(repo, TYPICAL, keeps, mode="stack")])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"host": "raw"}, r"host \(claude-code and raw\)"),
        ({"tokenizer": "bytes/4"}, "tokenizer"),
        ({"scenarios": TYPICAL | {"unchecked": {"run": "ls -a"}}}, "scenarios"),
    ],
)
def test_unlike_arms_are_refused(repo, keeps, change, cause):
    (baseline,) = run(repo, TYPICAL, keeps, mode="baseline")
    options = dict(change)
    (stack,) = run(repo, options.pop("scenarios", TYPICAL), keeps, mode="stack", **options)
    with pytest.raises(InputError, match=f"differ in {cause}"):
        require_alike(baseline, stack)


def test_a_scenario_that_edits_the_repository_is_refused(repo, keeps):
    with pytest.raises(InputError, match=r"changed during the run \(notes.txt\)"):
        run(repo, {"edit": {"run": "echo more >> notes.txt"}}, keeps)


def test_no_key_reaches_a_command_or_a_result(repo, keeps, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "dummy-key-of-the-user")
    server = {
        "command": "sh",
        "args": ["-c", "echo $TOKEN $PWD >&2"],
        "env": {"TOKEN": "dummy-token"},
    }
    scenarios = {
        "env": {"run": "echo ${SOME_API_KEY:-unset}", "expect": ["unset"]},
        "call": {"call": {"server": "s", "tool": "any"}},
    }
    baseline, stack = run(repo, scenarios, keeps, servers={"s": server})
    assert by_id(stack)["env"].status == "ok"
    assert by_id(baseline)["call"].reason.endswith("<secret> .")
    assert "dummy" not in to_json([baseline, stack])


@pytest.mark.slow
@pytest.mark.parametrize("secret", ["postgres", "baseline", "recovered", "claude-code"])
def test_a_key_that_is_spelt_like_an_id_changes_only_free_text(repo, keeps, monkeypatch, secret):
    scenarios = {f"{secret}-log": {"ask": f"Is {secret} up?", "run": "cat notes.txt"}}
    clean = run(repo, scenarios, keeps, repeat=2)
    monkeypatch.setenv("POSTGRES_PASSWORD", secret)
    redacted = run(repo, scenarios, keeps, repeat=2)
    assert redacted[0].scenarios[0].ask == "Is <secret> up?"
    assert redacted[0].workload == clean[0].workload
    assert summarise(redacted).spread == summarise(clean).spread
    assert [(x.mode, x.host, *by_id(x)) for x in redacted] == [
        (mode, "claude-code", f"{secret}-log") for mode in ("baseline", "stack")
    ]


MAKE = {"make": {"run": "if [ -e built ]; then echo up to date; else seq 900; touch built; fi"}}
DRAIN = {"drain": {"run": "echo >> built; seq $((900 - 100 * $(wc -l < built)))"}}


@pytest.mark.parametrize("apart", [False, True], ids=["together", "by-mode"])
@pytest.mark.parametrize(("scenarios", "varies"), [(MAKE, "settled"), (DRAIN, "always")])
def test_no_arm_gains_from_the_work_of_another(tmp_path, scenarios, varies, apart):
    repo = repository(tmp_path / "repo", {".gitignore": "built\n"})
    cat = saver_file(tmp_path, "cat", "filter", "cat", instructions="")
    modes = ["baseline", "stack"] if apart else [None]
    arms = [arm for mode in modes for arm in run(repo, scenarios, cat, mode=mode)]
    summary = summarise(arms)
    assert (summary.total.saved, summary.failed) == (0, {})
    assert arms[0].scenarios[0].varies == varies


@pytest.mark.parametrize("by", ["command", "saver"])
def test_a_child_that_left_its_session_and_its_parent_does_not_survive(repo, tmp_path, keeps, by):
    leave = "import os; os.setsid(); os.execvp('sleep', ['sleep', '600'])"
    stray = f'{sys.executable} -Sc "{leave}" >/dev/null 2>&1 & echo $! >> {tmp_path}/pids; sleep .2'
    saver = saver_file(tmp_path, "leaves", "filter", "sh", "-c", f"cat; {stray}")
    run(repo, {"a": {"run": stray if by == "command" else "ls"}}, saver if by == "saver" else keeps)
    pids = list(map(int, (tmp_path / "pids").read_text().split()))
    assert pids
    wait_until(lambda: all(map(has_ended, pids)))


def test_commands_need_no_scenario_file_and_may_end_with_any_status(repo, tmp_path):
    short = saver_file(tmp_path, "short", "filter", "tail", "-1")
    commands = ["seq 500", "seq 500; exit 3", "no-such-program"]
    baseline, stack = measure(Plan(repo=repo, run=commands, savers=[short]))
    assert [x.status for x in stack.scenarios] == ["ok", "ok", "failed"]
    assert stack.totals.total < baseline.totals.total / 10
    assert stack.workload.commands
    assert not any(x.facts for x in stack.scenarios)


@pytest.mark.slow
def test_show_prints_both_sides_and_the_lost_fact(repo, tmp_path, tare):
    head = saver_file(tmp_path, "head", "filter", "head", "-1")
    flags = ["--repo", repo, "--scenarios", scenario_file(tmp_path, TYPICAL), "--with", head]
    without, with_head = tare("tokens", *flags, "--show", "short").stdout.split("=== With head")
    assert "| hay\n| needle\n" in without
    assert "| hay\n--- plain call" in with_head
    assert "Lost by head, and paid for again: 'needle'" in with_head
    with pytest.raises(InputError, match="did you mean 'short'"):
        run(repo, TYPICAL, head, show="shrot")
