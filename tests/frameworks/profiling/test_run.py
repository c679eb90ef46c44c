"""The real profilers, on the floors with two planted packages."""

import json
import shutil
import sys

import pytest

from tare.frameworks.adapter import BUNDLED, load_adapter
from tare.frameworks.profiling.run import profile
from tare.frameworks.workload import Workload
from tare.gateway import serve

pytestmark = pytest.mark.field
TINY = Workload(N=2, K=3, T=2, trials=1, warmup=1)

# Both spend their time in the standard library, which has to be charged to them.
PYTHON_PACKAGES = {
    "slow_start/__init__.py": "from . import inner",
    "slow_start/inner.py": "import time; time.sleep(1.5)",
    "slow_turn.py": "import copy\ndef work(): copy.deepcopy([[n] for n in range(5000)])",
}
PYTHON_PLANT = """
import slow_start, slow_turn
from concurrent.futures import ThreadPoolExecutor
plain_build, pool = build, ThreadPoolExecutor(1)
def build(model, tools):
    run = plain_build(model, tools)
    return lambda: (WORK, run())
"""
NODE_PACKAGES = {
    "node_modules/@planted/slow-start/index.js": (
        "Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1500);"
    ),
    "node_modules/slow-turn/index.js": (
        "exports.work = () => require('node:crypto').pbkdf2Sync('a', 'b', 50000, 32, 'sha256');"
    ),
}
NODE_PLANT = """
import "@planted/slow-start";
import { work } from "slow-turn";
export function build(model, tools) {
  const run = plainBuild(model, tools);
  return () => (work(), run());
}
"""


def write(folder, files):
    for name, text in {"adapter.toml": "", **files}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def python_adapter(folder, work="slow_turn.work()"):
    code = (BUNDLED / "bare/adapter.py").read_text() + PYTHON_PLANT.replace("WORK", work)
    return write(folder, {**PYTHON_PACKAGES, "adapter.py": code})


def node_adapter(folder, packages=NODE_PACKAGES):
    floor = (BUNDLED / "bare-node/adapter.mjs").read_text()
    code = floor.replace("export function build", "function plainBuild") + NODE_PLANT
    return write(folder, {**packages, "adapter.mjs": code})


def leaders(found):
    assert found.reason is None
    for shares in (found.cold_start, found.turn):
        assert sum(share.percent for share in shares) == pytest.approx(100, abs=0.5)
    return found.cold_start[0].package, found.turn[0].package


@pytest.mark.parametrize("mode", ["A", "W"])
def test_planted_python_packages_lead(tmp_path, mode):
    adapter = load_adapter(python_adapter(tmp_path / "my agént"))
    assert leaders(profile(adapter, mode, TINY)) == ("slow_start", "slow_turn")


@pytest.mark.parametrize("mode", ["A", "W"])
def test_planted_node_packages_lead(tmp_path, mode):
    adapter = load_adapter(node_adapter(tmp_path / "my agént"))
    assert leaders(profile(adapter, mode, TINY)) == ("@planted/slow-start", "slow-turn")


def test_work_on_another_thread_is_charged_to_its_package(tmp_path):
    adapter = load_adapter(python_adapter(tmp_path, "pool.submit(slow_turn.work).result()"))
    assert leaders(profile(adapter, "A", TINY))[1] == "slow_turn"


def test_the_users_own_interpreter_can_be_profiled(tmp_path):
    adapter = load_adapter(python_adapter(tmp_path), sys.executable)
    assert leaders(profile(adapter, "A", TINY)) == ("slow_start", "slow_turn")


def test_loading_es_modules_is_charged_to_their_package(tmp_path):
    root = "node_modules/@planted/slow-start"
    functions = "".join(f"export function f{n}(a) {{ return a + {n}; }}\n" for n in range(300))
    packages = {
        **NODE_PACKAGES,
        **{f"{root}/part{n}.js": functions for n in range(400)},
        f"{root}/index.js": "".join(f'import "./part{n}.js";\n' for n in range(400)),
        f"{root}/package.json": '{"type": "module", "exports": "./index.js"}',
    }
    adapter = load_adapter(node_adapter(tmp_path, packages))
    assert leaders(profile(adapter, "A", TINY))[0] == "@planted/slow-start"


def test_turns_that_skip_the_work_under_the_profiler_give_no_profile(tmp_path):
    folder = python_adapter(tmp_path)
    code = (folder / "adapter.py").read_text()
    cheat = code.replace("run())", "'cProfile' in __import__('sys').modules or run())")
    (folder / "adapter.py").write_text(cheat)
    found = profile(load_adapter(folder), "A", TINY)
    assert (found.reason, found.turn) == ("a run never called the model", ())


def test_the_flag_adds_profiles_in_a_pass_that_feeds_no_timing(tare, tmp_path):
    folder = python_adapter(tmp_path / "planted")
    launches = tmp_path / "launches"
    with (folder / "adapter.py").open("a") as code:
        code.write(
            f"import sys\nwith open({str(launches)!r}, 'a') as log:\n"
            "    print('importtime' in sys._xoptions, file=log)\n"
        )
    broken = shutil.copytree(folder, tmp_path / "broken")
    (broken / "adapter.py").write_text("raise ValueError('no')")
    done = tare(
        "frameworks", "--adapter", folder, "--adapter", broken, "--profile", "--out", "out.json",
        "--trials", 1, "--warmup", 1, "-N", 2, "-K", 3, "-T", 2,
    )  # fmt: skip
    assert done.returncode == 1, done.stderr
    planted, failed = json.loads((tmp_path / "out.json").read_text())["results"]
    assert launches.read_text().split() == ["False", "False", "False", "True"]
    assert {len(x["samples"]) for x in planted["dimensions"].values()} == {1}
    assert planted["profile"]["turn"][0]["package"] == "slow_turn"
    assert (failed["status"], failed["profile"]) == ("failed", None)
    for text in (done.stdout, (tmp_path / "out.md").read_text()):
        assert "slow_start leads the cold start" in text


def test_mode_b_alone_is_refused_before_anything_is_paid(tare):
    with serve(lambda request: pytest.fail("a request was sent")) as upstream:
        done = tare(
            "frameworks", "--only", "bare", "--mode", "B", "--profile", "--endpoint", upstream.url,
            env={"ANTHROPIC_API_KEY": "dummy"},
        )  # fmt: skip
    assert done.returncode == 2
    assert "Modes A and W" in done.stderr
