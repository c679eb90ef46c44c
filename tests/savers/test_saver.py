import shutil

import pytest

from tare.errors import InputError
from tare.savers import Driver, McpCall, Task, bundled, route, scaffold, select, started, statuses
from tare.savers.placeholders import fill
from tests.savers.weighing import saver_file, user, weigh

FILTER = '[filter]\ncommand = ["uniq"]\n'
ROUTER = '[router]\ncommand = ["r", "{launch}"]\ninvoke = { tool = "call" }\n'


def test_the_default_stack_leaves_out_the_second_router():
    assert [saver.name for saver in select()] == ["n2-qln", "graphify", "context-mode", "rtk"]
    assert [saver.name for saver in bundled()][:2] == ["n2-qln", "mcp-compressor"]


def test_named_savers_are_the_whole_stack_in_routing_order(tmp_path):
    mine = saver_file(tmp_path, "priority = 5\n" + FILTER)
    chosen = select(["rtk", str(mine), "graphify", "rtk"])
    assert [saver.name for saver in chosen] == ["graphify", "mine", "rtk"]


def test_an_unknown_name_suggests_the_nearest_and_two_savers_cannot_share_one(tmp_path):
    with pytest.raises(InputError, match="did you mean 'context-mode'"):
        select(["context_mode"])
    with pytest.raises(InputError, match="both named 'rtk'"):
        select(["rtk", saver_file(tmp_path, FILTER, "rtk")])
    with pytest.raises(InputError, match=r"saver\.toml: No such file"):
        select([tmp_path])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "needs a [rewriter], [filter], [router] or [proxy] table"),
        ("[filter\n", "line 1"),
        (FILTER.replace("command", "comand"), "filter: unknown key 'comand'; did you mean"),
        (FILTER.replace("filter", "filtre"), "did you mean 'filter'"),
        ('[filter]\ncommand = "uniq"', "filter.command: Expected `array`, got `str`"),
        ("[filter]\ncommand = []", "filter.command: Expected `array` of length >= 1"),
        ('[filter]\ncommand = [""]', "filter.command"),
        ('[filter]\ncommand = ["a", "\\u0000"]', "filter.command: holds a NUL"),
        ('[filter]\ncommand = ["{command}"]', "filter.command[0]: unknown placeholder"),
        (FILTER + "match = '('", "filter.match: not a regular expression"),
        (FILTER + ROUTER, "[filter] and [router] cannot share a file"),
        ('role = "sandbx"\n' + FILTER, "role: unknown role 'sandbx'; did you mean 'sandbox'"),
        ('role = "router"\n' + FILTER, "has the role 'rewriter'"),
        ('name = "../up"\n' + FILTER, "name: may hold only"),
        ('program = "a b"\n' + FILTER, "program: must be"),
        ('env = { "A B" = "c" }\n' + FILTER, "env: 'A B' is not a variable's name"),
        ('[rewriter]\ncommand = ["r", "{comand}"]', "did you mean 'command'"),
        ('[rewriter]\ncommand = ["r"]\ntimeout = 0', "rewriter.timeout"),
        (ROUTER.replace(', "{launch}"', ""), "router.command: needs {launch}"),
        (ROUTER.replace("call", ""), "router.invoke.tool"),
        (ROUTER.replace("call", "{tol}"), "router.invoke: unknown placeholder 'tol'"),
        (ROUTER.replace(" }", ", arguments.n = nan }"), "router.invoke.arguments"),
        ('[proxy]\ncommand = ["p", "{port}"]', "proxy: needs {upstream}"),
        ('[proxy]\ncommand = ["p", "{prot}"]', "did you mean 'port'"),
        ('role = "graph"\ninstructions = "Be brief."', "has the role 'instructions'"),
        ('strategies = ["a", "b"]\n' + FILTER, "strategies: only a saver.py"),
    ],
)
def test_a_faulty_file_is_refused_with_its_place_and_cause(tmp_path, text, words):
    path = saver_file(tmp_path, text)
    with pytest.raises(InputError) as refusal:
        select([path])
    assert str(refusal.value).startswith(f"{path}: ")
    assert words in str(refusal.value)


def test_the_command_line_exits_2_on_a_faulty_file(tare, tmp_path):
    saver_file(tmp_path, "[filter]\nmatch = 'a'")
    finished = tare("tokens", "--sample", "--with", "mine.toml")
    assert (finished.returncode, finished.stdout) == (2, "")
    assert finished.stderr == "tare: mine.toml: filter: Object missing required field `command`\n"


def test_a_file_as_windows_saves_it_is_the_same_saver(tmp_path):
    clean = scaffold(tmp_path / "clean.toml")
    windows = tmp_path / "windows.toml"
    windows.write_text(clean.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert select([windows])[0].manifest == select([clean])[0].manifest
    with pytest.raises(InputError, match="already exists"):
        scaffold(clean)


def test_a_placeholder_keeps_its_type_alone_and_is_filled_only_once():
    values = {"arguments": {"a": 1}, "tool": "{arguments}"}
    template = ["{arguments}", "={arguments}", "{tool}!", "${tool} {{print}} {print $1}"]
    expected = [{"a": 1}, '={"a":1}', "{arguments}!", "${tool} {print} {print $1}"]
    assert fill(template, values) == expected


@pytest.mark.parametrize(
    ("task", "roles", "taker"),
    [
        ({"call": McpCall("s", "t", {})}, "rewriter sandbox graph router", "router"),
        ({"call": McpCall("s", "t", {}), "noise": "high"}, "rewriter sandbox", None),
        ({"run": "x", "symbol": "s", "noise": "high"}, "rewriter sandbox graph", "graph"),
        ({"run": "x", "symbol": "s", "noise": "high"}, "rewriter sandbox", "sandbox"),
        ({"run": "x", "symbol": "s"}, "rewriter sandbox", "rewriter"),
        ({}, "rewriter sandbox graph router", None),
    ],
)
def test_routing_is_by_role(task, roles, taker):
    class Willing(Driver):
        def __init__(self, role):
            self.role = role

        def first(self, task):
            return ["a call"]

    driver = route(map(Willing, roles.split()), Task(keywords="k", **task))
    assert (driver and driver.role) == taker


def folder_saver(folder, code, manifest='role = "sandbox"'):
    saver_file(folder, manifest, "saver")
    (folder / "saver.py").write_text(code)
    return folder


@pytest.mark.parametrize(("in_code", "installed"), [("", "From TOML."), ("Mine.", "Mine.")])
def test_instructions_in_the_manifest_apply_unless_the_code_has_its_own(
    tmp_path, in_code, installed
):
    code = (
        "from tare.savers import Driver, Installation\n"
        "class Mine(Driver):\n"
        f"    installation = Installation(instructions={in_code!r})\n"
        "def start(site): return Mine()\n"
    )
    folder = folder_saver(tmp_path, code, 'role = "sandbox"\ninstructions = "From TOML."')
    with started(*select([folder])) as driver:
        assert driver.installation.instructions == installed


def test_a_users_copy_of_a_bundled_saver_has_the_same_powers(tmp_path):
    original = select(["rtk"])[0].file.parent
    shutil.copytree(original, tmp_path / "rtk", ignore=shutil.ignore_patterns("__pycache__"))
    run = weigh(tmp_path, [tmp_path / "rtk"], {"log": {"run": "git log", "expect": ["Import"]}})
    assert run["log"].calls[0].rewritten == "rtk git log"
    assert not (tmp_path / "rtk/__pycache__").exists()


def test_code_that_is_no_python_is_refused_with_its_line(tmp_path):
    with pytest.raises(InputError, match=r"saver\.py: line 2: "):
        select([folder_saver(tmp_path, "\ndef start(:")])


def test_a_saver_that_cannot_start_costs_only_its_own_row(tmp_path):
    uninstallable = saver_file(tmp_path / "uninstallable", 'package = "x"\n' + FILTER, "saver")
    uninstallable.with_name("requirements.txt").write_text("not a requirement!\n")
    reasons = {
        uninstallable.parent: "setting it up",
        folder_saver(tmp_path / "raises", "def start(site):\n    1 / 0"): "ZeroDivisionError",
        folder_saver(tmp_path / "bare", ""): "needs a function `start(site)`",
        folder_saver(tmp_path / "idle", "def start(site): pass"): "must return a Driver",
        saver_file(tmp_path, FILTER.replace("uniq", "no-such-tool")): "no-such-tool is missing",
    }
    savers = [*reasons, saver_file(tmp_path, FILTER, "sound")]
    states = weigh(tmp_path, savers, {"ls": {"run": "ls"}}).stack.savers
    assert states["sound"].status == "ok"
    for path, words in reasons.items():
        assert states[path.stem].status == "unavailable"
        assert words in states[path.stem].reason


def test_asking_for_the_status_installs_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("TARE_CACHE_DIR", str(tmp_path / "cache"))
    with user(tmp_path):
        found = {status.name: status for status in statuses()}
    assert (found["rtk"].state, found["n2-qln"].state) == ("not set up", "unavailable")
    assert all(status.remedy for status in found.values())
    assert not (tmp_path / "cache").exists()


def test_the_status_of_a_saver_that_is_set_up_has_its_version(tmp_path):
    with user(tmp_path):
        select(["rtk"])[0].installed()
        found = next(status for status in statuses() if status.name == "rtk")
    assert (found.state, found.version, found.remedy) == ("ready", "1.1.0", "")
