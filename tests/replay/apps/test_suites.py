"""Real frameworks under the real pytest, xdist and a shuffling plugin, with no tare beside them."""

import json
import sys

import pytest

from tare import environments, processes
from tare.gateway import serve
from tare.isolation import isolate
from tests.gateway.relaying import pointed_at
from tests.replay.apps.test_apps import HERE, KEYS, NO_TELEMETRY, forecaster
from tests.replay.suite import locked_pytest

pytestmark = pytest.mark.field
ASKING = {
    "langchain_agent.py": """
def ask(text):
    return agent.invoke({"messages": [("user", text)]})["messages"][-1].text
""",
    "openai_agent.py": """
def ask(text):
    return Runner.run_sync(agent, text).final_output
""",
}
SUITE = """
import importlib.util, pytest
from forecast import ask

@pytest.fixture(scope="session")
def today():
    return ask("How is the weather today?")

@pytest.mark.parametrize("day", ["Monday", "Friday", "Sunday"])
def test_forecast(today, day):
    assert importlib.util.find_spec("tare") is None
    assert "sunny" in ask(f"How is the weather on {day}?")
"""


@pytest.mark.parametrize("app", ASKING)
def test_a_suite_is_gated_by_the_test_and_grows_by_what_is_missing(app, tmp_path):
    # The app still asks its own question, now while the suite is imported.
    (tmp_path / "forecast.py").write_text((HERE / app).read_text() + ASKING[app])
    (suite := tmp_path / "test_forecast.py").write_text(SUITE)
    environment = environments.ensure(HERE)

    with isolate() as isolation, serve(forecaster, cache=True) as provider:

        def tare(*arguments, words=(), keys=None):
            env = isolation.env(environment.path) | pointed_at(provider.url) | NO_TELEMETRY
            command = "--", *locked_pytest("python"), *words
            argv = [sys.executable, "-m", "tare", *arguments, *command]
            return processes.run(argv, env=env | (keys or {}), cwd=tmp_path, timeout=900)

        recorded = tare("record", "--out", "suite.tare", words=["-p", "no:randomly"], keys=KEYS)
        assert recorded.ok and "from 3 tests" in recorded.stderr, recorded.stdout
        assert len(provider.take()) == 10

        suite.write_text(SUITE.replace('"Sunday"', '"Sunday", "Tuesday"'))
        added = tare("replay", "suite.tare", "--record-missing", keys=KEYS)
        assert added.ok and "1 was recorded" in added.stdout, added.stdout
        assert [b"Tuesday" in x.request.body for x in provider.take()] == [True, True]

        longer = '?" + " Be exact." * 200 * (day == "Friday"))'
        suite.write_text(suite.read_text().replace('{day}?")', "{day}" + longer))
        dearer = tare("replay", "suite.tare", "--json", words=["-n", "2", "-p", "no:cacheprovider"])
        tests = json.loads(dearer.stdout)["tests"]
        assert dearer.exit_code == 1 and "4 passed" in dearer.stderr, dearer.stderr
        assert {name[32:-1]: x["verdict"] for name, x in tests.items()} == {
            **dict.fromkeys(["Monday", "Sunday", "Tuesday"], "same"),
            "Friday": "dearer",
        }
        assert (provider.take(), dict(isolation.call_outs)) == ([], {})
