import platform
import sys

import psutil
import pytest

from tare import environments
from tare.frameworks import memory, workers
from tare.frameworks.adapter import BUNDLED, load_adapter
from tare.frameworks.programs import prepare
from tests.frameworks.planted import TINY, plant, rows_of
from tests.waiting import has_ended, wait_until

TOUCH = "ballast = b'x' * (100 << 20)"
ADAPTERS = {
    "plain": "",
    "raises": "def build(model, tools): raise ValueError('no such [red]agent')",
    "exits": "import sys; sys.exit(3)",
    "crashes": "import sys; print('last words', file=sys.stderr, flush=True); os.abort()",
    "no-callable": "def build(model, tools): return 7",
    "noisy": """
        import io, sys, threading
        print("x" * 200_000); sys.stdout = io.StringIO(); os.write(1, b'{"value": 1}\\n')
        threading.Thread(target=time.sleep, args=(600,)).start()
    """,
    "calls-out": """
        import contextlib, urllib.request
        with contextlib.suppress(OSError): urllib.request.urlopen("https://prices.invalid/")
    """,
    "sees-no-proxy": """
        import asyncio, contextlib, socket, subprocess, sys, urllib.request
        assert urllib.request.getproxies() == {}
        with contextlib.suppress(OSError): socket.socket().connect(("raw.invalid", 443))
        with contextlib.suppress(OSError): asyncio.run(asyncio.open_connection("loop.invalid", 443))
        child = "import urllib.request as r; r.urlopen('https://child.invalid/')"
        subprocess.run([sys.executable, "-c", child], env=dict(os.environ))
    """,
    "imports-no-socket": "import sys; assert not {'socket', 'urllib.request'} & set(sys.modules)",
    "async": """
        def stub_model(script): return script
        async def build(script, tools):
            schemas = [{"name": t.name, "description": t.description} for t in tools]
            async def run():
                messages = []
                while call := (await script.reply_async(messages, schemas)).call:
                    result = await tools[0].async_function(**call.arguments)
                    messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
            return lambda: run()
    """,
    "heavy": TOUCH,
    "heavy-child": f"""
        import subprocess, sys
        child = subprocess.Popen(
            [sys.executable, "-c", "{TOUCH}; print(flush=True); input()"], stdin=-1, stdout=-1
        )
        child.stdout.readline()
    """,
    "heavy-ended-child": f"""
        import subprocess, sys
        subprocess.run([sys.executable, "-c", {TOUCH!r}])
    """,
    "sleeps": """
        time.sleep(0.3)
        def build(model, tools):
            run = plain_build(model, tools)
            return lambda: (time.sleep(0.02), run())
    """,
    "no-secrets": "assert not ('PLANTED_SECRET' in os.environ or os.listdir(os.environ['HOME']))",
}
NODE_ENDED_CHILD = f"""
    import {{ execFileSync }} from "node:child_process";
    execFileSync({sys.executable!r}, ["-S", "-c", {TOUCH!r}]);
"""
NODE_CALLS_OUT = """
    import { execFileSync } from "node:child_process";
    import { once } from "node:events";
    if (process.moduleLoadList.some((name) => name.includes("undici"))) throw new Error("loaded");
    await fetch("https://fetch.invalid/").catch(() => {});
    await once((await import("node:https")).get("https://get.invalid/"), "error");
    execFileSync(process.execPath, ["-e", "fetch('https://child.invalid/').catch(() => {})"]);
"""


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    folder = tmp_path_factory.mktemp("adapters")
    held_by_parent = b"x" * (400 << 20)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PLANTED_SECRET", "dummy")
        found = rows_of(
            *(plant(folder, name, code) for name, code in ADAPTERS.items()),
            plant(folder, "node-plain", node=True),
            plant(folder, "node-ended-child", NODE_ENDED_CHILD, node=True),
            plant(folder, "node-raises", "throw new RangeError('bad');", node=True),
            plant(folder, "node-calls-out", NODE_CALLS_OUT, node=True),
        )
    del held_by_parent
    return found


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("raises", "ValueError: no such [red]agent (adapter.py, line"),
        ("exits", "SystemExit: 3"),
        ("crashes", "last words"),
        ("no-callable", "build() must return a callable"),
        ("node-raises", "RangeError: bad (adapter.mjs, line"),
    ],
)
def test_a_fault_costs_only_its_own_row(rows, name, reason):
    assert rows[name].status == "failed"
    assert reason in rows[name].reason
    assert rows["plain"].status == "ok"


@pytest.mark.slow
@pytest.mark.parametrize("name", ["noisy", "async", "no-secrets", "imports-no-socket"])
def test_unusual_adapters_are_measured(rows, name):
    assert (rows[name].status, rows[name].reason) == ("ok", None)


@pytest.mark.slow
def test_a_call_to_the_network_is_refused_and_reported(rows):
    assert list(rows["calls-out"].call_outs) == ["prices.invalid"]
    assert rows["plain"].call_outs == {}


@pytest.mark.slow
def test_pythons_clients_see_no_proxy_and_are_refused_all_the_same(rows):
    row = rows["sees-no-proxy"]
    assert (row.status, row.reason) == ("ok", None)
    assert set(row.call_outs) == {"raw.invalid", "loop.invalid", "child.invalid"}


def test_node_is_refused_too_and_loads_no_http_client_for_that(rows):
    row = rows["node-calls-out"]
    assert (row.status, row.reason) == ("ok", None)
    assert set(row.call_outs) == {"fetch.invalid", "get.invalid", "child.invalid"}


@pytest.mark.slow
def test_the_parents_memory_is_not_the_workers(rows):
    assert rows["plain"].dimensions["RSS-peak"].median < 50


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "most"), [("heavy", 105), ("heavy-child", 125), ("heavy-ended-child", 125)]
)
def test_memory_counts_wherever_in_the_tree_it_is_touched(rows, name, most):
    peaks = [rows[x].dimensions["RSS-peak"].median for x in (name, "plain")]
    assert 95 < peaks[0] - peaks[1] < most


@pytest.mark.slow
def test_a_node_adapters_short_lived_child_counts(rows):
    peaks = [rows[x].dimensions["RSS-peak"].median for x in ("node-ended-child", "node-plain")]
    assert 70 < peaks[0] - peaks[1] < 125


def test_without_a_list_of_children_no_scan_disturbs_the_cold_start(tmp_path, monkeypatch):
    scans = []
    for module in memory, workers:
        monkeypatch.setattr(module, "LISTS_CHILDREN", False)
    monkeypatch.setattr(psutil.Process, "children", lambda *_, **__: scans.append(1) or [])
    adapter = load_adapter(plant(tmp_path, "slow", "time.sleep(0.2)"))
    with prepare(adapter) as program, workers.Worker(program, workers.Assignment(TINY)) as worker:
        assert scans == []
        assert worker.peak_mib() > 5
        assert scans


@pytest.mark.slow
def test_planted_waits_land_in_their_dimensions(rows):
    medians = {name: found.median for name, found in rows["sleeps"].dimensions.items()}
    assert medians["cold-start"] > 300
    assert min(medians["single-turn-dispatch"], medians["compose-and-first-turn"]) >= 20


@pytest.mark.slow
def test_a_hang_ends_at_the_time_limit_and_leaves_no_process(tmp_path):
    code = f"""
        import subprocess
        child = subprocess.Popen(["sleep", "600"], start_new_session=True)
        open({str(tmp_path / "pids")!r}, "w").write(f"{{os.getpid()}} {{child.pid}}")
        time.sleep(600)
    """
    row = rows_of(plant(tmp_path, "hangs", code, "timeout = 3"))["hangs"]
    assert (row.status, row.reason) == ("failed", "still starting at the time limit of 3 s")
    for pid in map(int, (tmp_path / "pids").read_text().split()):
        wait_until(lambda pid=pid: has_ended(pid))


def test_versions_come_from_the_environment_that_ran(tmp_path):
    toml = f"python = {sys.executable!r}\npackages = ['psutil', 'absent']"
    rows = rows_of(plant(tmp_path, "own", toml=toml), BUNDLED / "bare")
    assert rows["own"].packages == {"psutil": psutil.__version__}
    assert rows["own"].runtime == f"python {platform.python_version()}"
    assert rows["bare"].version == environments.packages.PYTHON.partition("==")[2]


def test_a_failed_install_costs_only_its_own_row(tmp_path):
    broken = plant(tmp_path, "broken")
    (broken / "requirements.txt").write_text("./no-such-package\n")
    rows = rows_of(broken, BUNDLED / "bare")
    assert rows["broken"].status == "failed"
    assert "broken is not set up" in rows["broken"].reason
    assert rows["bare"].status == "ok"
