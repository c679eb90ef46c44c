"""rtk on a stand-in program, held to rtk on the real programs."""

import email
import os
import shutil
import sys
from pathlib import Path

import pytest

from tare import environments, processes
from tare.counting import tokenizer
from tare.savers import RecordedResult, select, started
from tare.savers.rtk_replay import commands, sections
from tests.savers.weighing import user

count = tokenizer().count

GO_TESTS = "".join(f"func TestFine{n}(t *testing.T) {{}}\n" for n in range(30))
FILES = {
    "go.mod": "module shop\n\ngo 1.22\n",
    "cart/cart_test.go": f'package cart\nimport "testing"\n{GO_TESTS}',
    "till/till_test.go": f'package till\nimport "testing"\n{GO_TESTS}'
    'func TestTotal(t *testing.T) { t.Errorf("got %d, want %d", 41, 42) }\n',
    "broken/broken.go": "package broken\nfunc Sum() int { return missing + other }\n",
    "package.json": '{"scripts": {"lint": "seq -f \'warning %g\' 90", "bad": "seq 90; exit 2"}}',
    "sum.test.js": "import {test, expect} from 'bun:test'\n"
    "for (let n = 0; n < 40; n++) test(`sum ${n}`, () => expect(n).toBe(n == 7 ? 8 : n))\n",
    "test_sums.py": "import pytest\n@pytest.mark.parametrize('n', range(40))\n"
    "def test_sum(n):\n    assert n != 7\n",
    "Makefile": "all:\n\tseq -f 'compiling %g' 200\n",
}
HISTORY = """
git init -q; git config user.name Ada; git config user.email ada@example.org
git add .; git commit -qm 'Import the code'
for n in $(seq 12); do
  echo $n >> notes; git add notes
  git commit -qm "Add note $n" -m "$(seq -f 'Line %g of the reason.' 6)"
done
perl -pi -e 's/charset/encoding/' email/[c-h]*.py
git commit -qam 'Rename a word' -m 'It is clearer.'
perl -pi -e 's/self/this/' email/*.py; echo more >> notes; git add notes; touch new.txt
"""
REAL_COMMANDS = [
    "grep -rn import email",
    "grep -r 'def ' email",
    "grep -n this email/message.py",
    "grep this email/message.py",
    "grep -rn -A3 'def get' email",
    "grep -rl import email",
    "rg --sort path -n 'return '",
    "rg --sort path -n -C2 raise email",
    "rg --sort path 'class ' email",
    "rg -n 'def ' email/utils.py",
    "rg --sort path --files",
    "rg --sort path --files email",
    "git diff",
    "git --no-pager diff email/charset.py",
    "git -C email diff HEAD~1 HEAD",
    "git diff --stat",
    "git show",
    "git show --format=%h",
    "git diff --word-diff",
    "git show HEAD:email/utils.py",
    "git log",
    "git log -12",
    "git log --oneline",
    "git status",
    "git status --short --branch",
    "find email -name '*.py'",
    "ls -la email",
    "cat email/utils.py",
    "wc -l email/*.py",
    "make",
    "go test ./cart ./till",
    "go test -v ./cart ./till",
    "go test ./broken",
    "go build ./broken",
    "bun run lint",
    "bun run bad",
    "bun test",
    "pytest -p no:cacheprovider --tb=short test_sums.py",
    "pytest -p no:cacheprovider -v -k 'not 7' test_sums.py",
    "sed -n 1,60p email/utils.py; git diff email/message.py; sed -n 1,9p email/errors.py",
    "git status --short && rg -n this email/message.py && rg -n this email/header.py",
    "grep -rn import email; echo; git diff email/parser.py",
]


@pytest.fixture(scope="module")
def rtk(tmp_path_factory):
    with user(tmp_path_factory.mktemp("user")), started(*select(["rtk"])) as driver:
        yield driver


@pytest.fixture(scope="module")
def shell(rtk, tmp_path_factory):
    """Runs a command of ours, in a repository of ours, with the real programs."""
    folder = tmp_path_factory.mktemp("shop")
    programs = environments.ensure(Path(__file__).with_name("rtk_programs"))
    shutil.copytree(
        Path(email.__file__).parent, folder / "email", ignore=lambda *_: ["__pycache__"]
    )
    for name, text in FILES.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    env = rtk.site.env | {"GOTOOLCHAIN": "local", "GOPROXY": "off", "CGO_ENABLED": "0"}
    env |= {"PYTHONSAFEPATH": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    path = [*programs.path, env["PATH"], Path(sys.executable).parent]
    env["PATH"] = os.pathsep.join(map(str, path))

    def run(command):
        argv = ["bash", "-c", f"exec 2>&1; {command}"]
        return processes.run(argv, env=env, cwd=folder, timeout=600)

    assert run(f"set -e; go telemetry off; {HISTORY}").ok
    return run


@pytest.mark.field
@pytest.mark.parametrize("command", REAL_COMMANDS)
def test_the_stand_in_leaves_what_the_real_program_does_within_five_per_cent(rtk, shell, command):
    plain, real = shell(command), shell(rtk.rewrite(command))
    recorded = RecordedResult(text=plain.stdout, command=command, exit_code=plain.exit_code)
    replayed = rtk.replay(recorded)
    assert count(plain.stdout) > 20
    assert not (replayed.uncertain or replayed.unreplayed)
    # A recall's hash alone varies by a few tokens.
    assert count(replayed.shown) == pytest.approx(count(real.stdout), rel=0.05, abs=6)


LINES = "".join(f"src/a.py:{n}:    match {n}\n" for n in range(1, 200))
HUNK = "@@ -1,300 +1,300 @@\n" + "".join(f"-old {n}\n+new {n}\n" for n in range(300))
DIFF = f"diff --git a/a.py b/a.py\nindex 1..2 100644\n--- a/a.py\n+++ b/a.py\n{HUNK}"


def replay(rtk, command, text, **known):
    return rtk.replay(RecordedResult(text=text, command=command, **known))


@pytest.mark.parametrize(
    ("command", "known", "uncertain"),
    [
        ("grep -rn match src", {}, False),
        ("cat list | grep -n match", {}, False),
        ("grep -rn match src", {"exit_code": None}, False),
        ("grep -rn match src | head -200", {}, True),
        ("grep -rn match src", {"is_whole": False}, True),
        ("grep -rn match src; grep -rn other src", {}, True),
        ("git commit -m x", {}, False),
        ("git commit -m x", {"exit_code": None}, True),
    ],
)
def test_output_that_rtk_would_not_have_read_as_it_is_is_uncertain(rtk, command, known, uncertain):
    replayed = replay(rtk, command, LINES, **known)
    assert len(replayed.shown) < len(LINES) / 2
    assert replayed.uncertain == uncertain


def test_a_failed_commit_is_not_replayed_as_one_that_worked(rtk):
    assert "match 150" in replay(rtk, "git commit -m x", LINES, exit_code=1).shown


def test_what_follows_a_diff_is_kept_even_if_it_looks_like_more(rtk):
    notes = "- a list\n+ of notes\n    and code\n"
    replayed = replay(rtk, "git diff; sed -n 1,3p notes", DIFF + notes)
    assert replayed.shown.endswith(notes) and "new 299" not in replayed.shown
    assert not replayed.unreplayed


def test_output_that_cannot_be_told_apart_is_left_open(rtk):
    assert (
        replay(rtk, "git diff; go test ./...", f"{DIFF}ok  \tshop\n").unreplayed == "ok  \tshop\n"
    )
    assert replay(rtk, "go build; go test ./...", "ok  \tshop\n") is None
    assert replay(rtk, "gh issue view 7", "title: A bug\n") is None
    assert replay(rtk, "go test", "bash: go: command not found\n") is None


def test_each_search_is_a_section_of_its_own():
    text = "a.py:1:x\nb.py:4:x\na.py:2:y\n12-z\n13:z\n--\n20:z\nprose\n2026-01-02 is a date\n"
    found = [text[slice(*span)] for span in sections.searches(text)]
    assert found == ["a.py:1:x\nb.py:4:x\n", "a.py:2:y\n", "12-z\n13:z\n--\n20:z\n"]


@pytest.mark.slow
def test_nothing_of_a_transcript_is_run_or_passed_as_an_argument(tmp_path):
    """Every program that starts is seen: rtk through a wrapper, and the rest by PATH."""
    log, ran, wrapper = tmp_path / "log", tmp_path / "ran", tmp_path / "rtk"
    real = select(["rtk"])[0].installed()[0]
    wrapper.write_text(f'#!/bin/sh\necho "$PATH: $*" >>{log}\nexec {real} "$@"\n')
    for name in ("CANARY", *commands.PROGRAMS):
        (tmp_path / name).write_text(f"#!/bin/sh\n: >{ran}\n")
    for program in tmp_path.iterdir():
        program.chmod(0o755)
    starts = [x.arguments for x in commands.FAMILIES.values() if x and x.arguments]
    tails = ["CANARY", "; CANARY", "--pre CANARY", "-exec CANARY {} +", "$(CANARY)", "`CANARY`"]
    texts = [f"$(CANARY)/`CANARY`:1:; CANARY\n{LINES}", DIFF.replace("a.py", "$(CANARY)")]
    with user(tmp_path, [tmp_path]), started(*select(["rtk"])) as driver:
        log.unlink()
        for number, start in enumerate(starts):
            for tail in ("CANARY", tails[number % len(tails)]):
                for text in texts:
                    replay(driver, f"{start} {tail}", text)
        stand_ins = {x.resolve() for x in (driver.site.scratch / "stand-in").iterdir()}
    calls = [x for x in log.read_text().splitlines() if not x.endswith("--version")]
    assert not ran.exists() and "CANARY" not in "".join(calls)
    assert {Path(x.partition(": ")[0]).name for x in calls} == {"stand-in", "nothing"}
    assert sum("stand-in: " in x for x in calls) > len(starts) and len(stand_ins) == 1
