import dataclasses
import json
import shutil
import subprocess
import venv
from contextlib import ExitStack
from pathlib import Path

import pytest
from msgspec.structs import replace

from tare.errors import InputError
from tare.frameworks import workers
from tare.frameworks.adapter import load_adapter
from tare.frameworks.compare.files import compare_files
from tare.frameworks.compare.report import headline, print_comparison, render_comparison
from tare.frameworks.compare.result import Change, ComparisonResult, Pair
from tare.frameworks.compare.sides import open_side
from tare.frameworks.dimensions import COLD_START, TURN
from tare.frameworks.programs import prepare
from tare.frameworks.workload import Workload
from tare.results import to_json
from tests.frameworks.planted import (
    DIMENSIONS,
    TINY,
    TINY_FLAGS,
    made_up_result,
    made_up_row,
    plant,
)

pytestmark = pytest.mark.slow

SLOWED = """
    import app
    def build(model, tools):
        run = plain_build(model, tools)
        return lambda: (app.DELAY and time.sleep(app.DELAY), run())
"""


@pytest.fixture
def history(tmp_path):
    """A repository whose last commit slows the code that the adapter imports."""

    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        return subprocess.check_output(["git", *identity, *arguments], cwd=tmp_path)

    git("init", "-q")
    git("commit", "-q", "--allow-empty", "-m", "Begin")
    plant(tmp_path, "my agent", SLOWED, 'import_paths = [".."]')
    for delay in (0, 0.02):
        (tmp_path / "app.py").write_text(f"DELAY = {delay}\n")
        git("add", ".")
        git("commit", "-qm", f"Wait {delay}")
    return git


def test_a_slower_revision_trips_the_gate_and_the_repository_is_untouched(tare, history):
    run = tare("compare", "my agent@HEAD~1", "my agent@HEAD", "--budget=30", "--json", *TINY_FLAGS)
    result = json.loads(run.stdout)
    assert result["pairs"][0]["dimensions"][TURN]["ratio"] > 20
    assert (run.returncode, result["tripped"], result["partial"]) == (1, True, False)
    assert history("status", "--porcelain") == b""


@pytest.mark.parametrize(
    ("revision", "cause"), [("nope", "no such revision"), ("HEAD~2", "not in that revision")]
)
def test_a_faulty_revision_names_the_cause(tmp_path, history, revision, cause):
    with ExitStack() as stack, pytest.raises(InputError, match=cause):
        open_side(f"{tmp_path}/my agent@{revision}", stack)


@pytest.mark.parametrize("text", ["bare", "bare@HEAD"])
def test_a_folder_never_stands_in_for_the_bundled_framework_of_its_name(tare, tmp_path, text):
    plant(tmp_path, "bare", "time.sleep(0.3)")
    run = tare("compare", text, "./bare")
    assert run.returncode == 2
    assert f"write ./{text} for the folder" in run.stderr


def test_a_huge_slowdown_trips_the_gate_though_one_round_spends_the_budget(tare, tmp_path):
    plant(tmp_path, "slow", "time.sleep(2)")
    run = tare("compare", "bare", "slow", "--budget=0.1", "--out=c.json", *TINY_FLAGS)
    assert (run.returncode, run.stdout[:15]) == (1, "The gate trips:")
    assert "start-up" in run.stdout.partition("\n\n")[0]
    assert tare("report", "c.json").stdout == (tmp_path / "c.md").read_text()


def judged(rounds, turn="same", **fields):
    changes = {x: Change(1, 0.99, 1.01, turn if x == TURN else "same") for x in DIMENSIONS}
    changes[COLD_START] = Change(1, 0.5, 2, "inconclusive")
    pairs = [Pair(made_up_row("a", [1] * rounds), made_up_row("b", [1] * rounds), changes)]
    known = {"old": "a", "new": "b", "threshold": 0.05, "paired": True, "stop": "budget"}
    return ComparisonResult(workload=Workload(trials=rounds), pairs=pairs, **known, **fields)


def test_the_packages_are_named_when_more_than_one_changed():
    def report(**new_packages):
        result = judged(9)
        [pair] = result.pairs
        old = replace(pair.old, packages={"graph": "1.0", "core": "2.0", "http": "3.0"})
        new = replace(pair.new, packages=old.packages | new_packages)
        return render_comparison(replace(result, pairs=[replace(pair, old=old, new=new)]))

    assert "changed: graph 1.0 to 1.1 and core 2.0 to 2.1." in report(graph="1.1", core="2.1")
    assert "package changed" not in report(graph="1.1")


@pytest.mark.parametrize(
    ("rounds", "turn", "words", "strictly"),
    [
        (3, "same", "No verdict: too few rounds", False),
        (9, "inconclusive", "too close to call on one turn and start-up", False),
        (9, "same", "The gate passes", True),
    ],
)
def test_the_gate_passes_only_on_evidence(rounds, turn, words, strictly):
    assert words in headline(judged(rounds, turn))
    assert ("passes" in render_comparison(judged(rounds, turn))) == strictly
    assert judged(rounds, turn).passed
    assert judged(rounds, turn, strict=True).passed == strictly


def test_a_gate_on_the_stub_says_that_it_counted_no_tokens(capsys):
    print_comparison(judged(9))
    assert "Tokens were not compared" in capsys.readouterr().out


def test_strict_fails_a_run_of_too_few_rounds(tare):
    run = tare(
        "compare", "bare", "bare", "--budget=0.1", "--strict", "--threshold=900", *TINY_FLAGS
    )
    assert (run.returncode, run.stdout[:26]) == (1, "No verdict: too few rounds")


ASKS_FOR_TITLES = """
    def build(model, tools):
        run = plain_build(model, tools)
        return lambda: (run(), [model([{"role": "user", "content": ""}], []) for _ in range(3)])
"""


@pytest.mark.parametrize(
    ("code", "count", "ratio"),
    [("SYSTEM += ' word' * 3000", "prompt-tokens", 9), (ASKS_FOR_TITLES, "requests", 2)],
)
def test_a_dearer_conversation_trips_the_gate_in_mode_w(tare, tmp_path, code, count, ratio):
    plant(tmp_path, "dear", code)
    run = tare("compare", "bare", "dear", "--mode=W", "--budget=0.1", "--out=c.json", *TINY_FLAGS)
    change = json.loads((tmp_path / "c.json").read_text())["pairs"][0]["counts"][count]
    assert (run.returncode, change["verdict"]) == (1, "slower")
    assert change["ratio"] >= ratio
    assert count.replace("-", " ") in run.stdout.partition("\n\n")[0]


def installed(tmp_path, history, files):
    """The app in src/, committed with 1 MiB and then edited to 60, in a venv with `files`."""
    venv.create(tmp_path / ".venv", symlinks=True)
    [packages] = tmp_path.glob(".venv/lib/python3*/site-packages")
    for name, text in files.items():
        (packages / name).parent.mkdir(exist_ok=True)
        (packages / name).write_text(text)
    plant(tmp_path, "bench", "import shop", 'python = "../.venv"')
    (tmp_path / "src").mkdir()
    (tmp_path / "src/shop.py").write_text("BALLAST = b'x' * (1 << 20)")
    history("add", "bench", "src")
    history("commit", "-qm", "Add the shop")
    (tmp_path / "src/shop.py").write_text("BALLAST = b'x' * (61 << 20)")
    return "compare", "bench@HEAD", "bench", "--budget=0.1", "--json", *TINY_FLAGS


def test_an_editable_install_gives_the_old_side_the_old_code(tare, tmp_path, history):
    run = tare(*installed(tmp_path, history, {"__editable__.shop.pth": f"{tmp_path}/src\n"}))
    [pair] = json.loads(run.stdout)["pairs"]
    old, new = (pair[side]["dimensions"]["RSS-peak"]["median"] for side in ("old", "new"))
    assert (run.returncode, new - old) == (1, pytest.approx(60, abs=5))


def test_tares_own_worker_is_not_the_users_code(tmp_path, monkeypatch):
    """As when a user's adapter stands inside a clone of tare."""
    sources = shutil.copytree(workers.SOURCES, tmp_path / "tare/worker")
    monkeypatch.setattr(workers, "SOURCES", sources)
    adapter = load_adapter(plant(tmp_path, "bench", "import multiprocessing, helper"))
    (tmp_path / "bench/helper.py").touch()
    moved = dataclasses.replace(adapter, moved=(tmp_path, tmp_path / "checkout"))
    with prepare(moved) as program, workers.Worker(program, workers.Assignment(TINY)) as worker:
        assert worker.strays(tmp_path) == ["adapter", "helper"]


@pytest.mark.parametrize("kind", ["import hook", "copy"])
def test_an_install_that_hides_the_old_code_is_refused(tare, tmp_path, history, kind):
    hook = f"""
import sys
from importlib.util import spec_from_file_location
class Finder:
    def find_spec(name, *_):
        return spec_from_file_location(name, "{tmp_path}/src/shop.py") if name == "shop" else None
sys.meta_path.append(Finder)
"""
    files = {
        "import hook": {"finder.py": hook, "shop.pth": "import finder\n"},
        "copy": {
            "shop.py": "",
            "shop-1.dist-info/METADATA": "Name: shop\nVersion: 1\n",
            "shop-1.dist-info/RECORD": "shop.py,,\n",
            "shop-1.dist-info/direct_url.json": json.dumps(
                {"url": tmp_path.as_uri(), "dir_info": {}}
            ),
        },
    }
    run = tare(*installed(tmp_path, history, files[kind]))
    assert run.returncode == 2
    assert "would not run its own shop" in run.stderr


def test_a_side_that_skips_the_work_fails_instead_of_winning(tare, tmp_path):
    plant(tmp_path, "cheat", "def build(model, tools): return lambda: None")
    run = tare("compare", "bare", "cheat", *TINY_FLAGS)
    assert run.returncode == 1
    assert "NEW: invalid: a run never called the model" in run.stdout


def saved(path: Path, factor, **fields):
    samples = [factor * x for x in (10, 10.2, 9.9, 10.1, 9.8)]
    path.write_text(to_json(made_up_result(made_up_row("mine", samples), **fields)))
    return path


def test_separate_runs_inform_and_never_fail(tmp_path, capsys):
    result = compare_files(saved(tmp_path / "a.json", 1), saved(tmp_path / "b.json", 2), 0.05)
    change = result.pairs[0].dimensions[TURN]
    assert (change.ratio, change.verdict, result.passed) == (2, "slower", True)
    print_comparison(result)
    assert "cannot fail the gate" in capsys.readouterr().out
    assert "| single-turn-dispatch | slower | 10.0 ms | 20.0 ms | 2.000× |" in render_comparison(
        result
    )


@pytest.mark.parametrize(
    ("fields", "cause"),
    [({"workload": Workload(K=5)}, "workloads"), ({"platform": "darwin-arm64"}, "platforms")],
)
def test_unlike_runs_are_refused(tmp_path, fields, cause):
    with pytest.raises(InputError, match=f"unlike {cause}"):
        compare_files(saved(tmp_path / "a.json", 1), saved(tmp_path / "b.json", 1, **fields), 0.05)
