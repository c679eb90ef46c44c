import subprocess
from dataclasses import replace

import pytest

from tare.counting import tokenizer
from tare.errors import SetupError
from tare.hosts import HostSetup, ToolCall
from tare.hosts.registry import open_host
from tare.savers import Site, Task, select
from tare.savers.saver import empty_workplace
from tare.tokens.report import summarise
from tare.tokens.report.tables import losses
from tests.savers.weighing import weigh

pytestmark = pytest.mark.field

CALLERS = [f"caller_{number}" for number in range(30)]
FILES = {
    "core.py": "def lonely():\n    pass\n\n\ndef popular():\n    pass\n"
    + "".join(f"\n\ndef {name}():\n    popular()\n" for name in CALLERS),
    "apple.py": "def twin():\n    pass\n",
    "pear.py": "\n" * 76 + "def twin():\n    pass\n",
    "notes.txt": "absent_name\n",
}


def about(symbol, *facts, **keys):
    run = f"grep -n -B1 {symbol} *.py *.txt"
    return {"run": run, "symbol": symbol, "expect": list(facts), **keys}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    scenarios = {
        "definition": about("lonely", ["core.py", "1"]),
        "many-users": about("popular", *CALLERS),
        "ambiguous": about("twin", "77", keywords="twin in pear.py"),
        "unknown": about("absent_name", "absent_name"),
        "no-symbol": {"run": "ls"},
    }
    return weigh(tmp_path_factory.mktemp("graphify"), ["graphify"], scenarios, FILES)


def commands(scenario):
    return [call.arguments["command"] for call in scenario.calls]


def test_a_symbol_goes_to_explain_and_nothing_else_does(run):
    assert commands(run["definition"]) == ["graphify explain lonely"]
    assert run["no-symbol"].saver is None


def test_a_cut_list_is_asked_for_whole(run):
    assert commands(run["many-users"])[1:] == ["graphify explain popular --all"]


def test_an_ambiguous_name_is_followed_into_the_file_that_was_asked_about(run):
    assert commands(run["ambiguous"])[1:] == ["graphify explain pear_twin"]


def test_the_name_in_a_refusal_is_no_answer(run):
    assert run.steps("unknown") == ["saver", "plain"]


def test_a_query_names_the_symbol_and_silences_its_hooks_for_that_conversation_only():
    search, spoken = ToolCall.bash("grep -rn lonely ."), []
    task = Task(keywords="Where is it defined?", symbol="lonely", strategy="query")
    with empty_workplace() as place:
        (place.repository / "core.py").write_text(FILES["core.py"])
        with select(["graphify"])[0].start(place) as driver:
            [query], added = driver.first(task), driver.installation
            setup = HostSetup(place.repository, place.env, tokenizer(), prelude=added.prelude)
            for calls in [search, search, query, search], [search, search], [search]:
                with open_host("raw", replace(setup, plugins=(added.plugin,))) as host:
                    replies = {call.written(): host.call(call).text for call in calls}
                    spoken += [cost.input_tokens for cost in host.standing()]
                if query in calls:
                    answer = driver.answer(query, replies[query.written()])
    assert "core.py loc=L1" in answer
    assert "nodes found" not in answer
    assert spoken == [2 * spoken[2], 2 * spoken[2], spoken[2]]


def test_the_graph_stays_out_of_the_repository(run):
    assert run.touched == set()
    assert run.stack.savers["graphify"].version == "0.9.113"


def test_unused_it_loses_exactly_its_standing_cost(tmp_path):
    run = weigh(tmp_path, ["graphify"], {"list": {"run": "ls"}})
    assert run.stack.totals.total - run.baseline.totals.total == run.stack.standing.total == 363


def test_a_graph_that_was_not_built_is_a_crash_with_its_cause(tmp_path, monkeypatch):
    plain_run = Site.run

    def run_all_but_the_build(site, *arguments, **options):
        if "update" in arguments:
            raise SetupError("`graphify update .` failed: timed out")
        return plain_run(site, *arguments, **options)

    monkeypatch.setattr(Site, "run", run_all_but_the_build)
    scenarios = {name: about(name, "core.py") for name in ("lonely", "popular")}
    run = weigh(tmp_path, ["graphify"], scenarios, FILES)
    assert [(x.miss, x.status) for x in run.stack.scenarios] == [("crash", "recovered")] * 2
    rows = losses(summarise([run.baseline, run.stack])).rows
    assert ["failed: timed out" in row[2] for row in rows] == [True, True]


def test_a_kept_graph_answers_in_another_folder_without_a_new_build():
    for _ in range(2):
        said = []
        with empty_workplace() as place:
            (place.repository / "pear.py").write_text(FILES["pear.py"])
            with select(["graphify"])[0].start(
                replace(place, fingerprint="pear"), said.append
            ) as x:
                x.prepare([Task(keywords="twin", symbol="twin")])
                argv = [x.installation.programs["graphify"], "explain", "twin"]
                assert "77" in subprocess.check_output(argv, env=place.env, text=True)
    assert "graphify: building the code graph" not in said
