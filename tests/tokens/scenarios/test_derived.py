import os

import pytest

from tare.errors import InputError
from tare.tokens.scenarios import open_repository
from tests.tokens.repositories import change_times, git, repository, write
from tests.tokens.scenarios.shapes import JAVASCRIPT, ODD_NAMES, PYTHON, C, unanswered


def derived(folder):
    """The scenarios by id, once each has been shown to have facts and an answer."""
    with open_repository(folder) as workspace:
        assert all(scenario.facts for scenario in workspace.scenarios)
        assert unanswered(workspace) == []
        return {scenario.id: scenario for scenario in workspace.scenarios}


@pytest.mark.parametrize(
    ("files", "symbol", "place", "users"),
    [
        (PYTHON, "add_item", ("cart.py", "5"), {"cart.py", "views.py"}),
        (JAVASCRIPT, "matchLayer", ("layer.js", "1"), {"layer.js", "index.js"}),
        (C, "read_bits", ("decode.c", "1"), {"decode.c", "main.c"}),
    ],
    ids=["python", "javascript", "c"],
)
def test_questions_are_about_the_projects_own_code(tmp_path, files, symbol, place, users):
    found = derived(repository(tmp_path, files))
    assert (found["find-definition"].symbol, found["find-definition"].facts) == (symbol, (place,))
    assert {name for (name,) in found["find-users"].facts} == users
    assert {"git-status", "git-log", "broad-search", "read-file", "cat-settings"} <= set(found)


def test_an_edit_is_asked_about(tmp_path):
    write(repository(tmp_path, C), {"main.c": "int retry_limit;\n" + C["main.c"]})
    found = derived(tmp_path)
    assert found["git-diff"].facts == (("main.c", "retry_limit"),)
    assert found["git-status"].facts == (("trunk",), ("main.c",))


def test_nothing_is_written_even_when_the_index_is_stale(tmp_path):
    write(repository(tmp_path, C), {"main.c": "int retry_limit;\n"})
    os.utime(tmp_path / "decode.c", (1, 1))
    before = change_times(tmp_path)
    assert derived(tmp_path)["git-diff"].facts == (("main.c", "retry_limit"),)
    assert change_times(tmp_path) == before


def test_results_of_an_earlier_run_change_no_scenario(tmp_path):
    first = derived(repository(tmp_path, C))
    write(tmp_path, {".tare/.gitignore": "*\n", ".tare/run/baseline.json": "{}"})
    assert derived(tmp_path) == first


def test_without_commits_history_is_not_asked_about(tmp_path):
    found = derived(repository(tmp_path, PYTHON, commit=False))
    assert "find-definition" in found
    assert not {"git-log", "git-diff", "last-commit"} & set(found)


def test_file_names_stay_text_in_commands(tmp_path):
    folder = repository(tmp_path / "mon dépôt", ODD_NAMES)
    write(folder, {name: text + "changed_here = 2\n" for name, text in ODD_NAMES.items()})
    found = derived(folder)
    assert found["find-definition"].facts == (("café $(touch pwned).py", "1"),)
    assert (":colon.txt", "changed_here") in found["git-diff"].facts
    assert list(tmp_path.rglob("pwned")) == []


def test_a_worktree_has_its_own_branch(tmp_path):
    git(repository(tmp_path / "main", C), "worktree", "add", "-b", "topic", "../linked")
    assert derived(tmp_path / "linked")["git-status"].facts == (("topic",),)


def test_a_subfolder_is_asked_only_about_itself(tmp_path):
    repository(tmp_path, {**PYTHON, **{f"native/{name}": text for name, text in C.items()}})
    write(tmp_path, {"src/shop/views.py": "edited_elsewhere = 1\n"})
    found = derived(tmp_path / "native")
    assert found["find-definition"].symbol == "read_bits"
    assert "git-diff" not in found
    assert ".py" not in str([scenario.facts for scenario in found.values()])


def test_output_that_a_host_would_cut_gets_a_narrower_try(tmp_path):
    icons = {f"icons/a_long_name_for_icon_{x}.js": "throw new Error()\n" for x in range(1500)}
    found = derived(repository(tmp_path, {**icons, "icons/util/one.js": "var single\n"}))
    narrowed = {name for name, scenario in found.items() if scenario.narrow}
    assert narrowed == {"last-commit-files", "find-files", "broad-search"}


def test_the_users_git_settings_break_no_scenario(tmp_path):
    write(repository(tmp_path, C), {"main.c": "int retry_limit;\n"})
    for setting in ("color.ui=always", "status.short=true", "format.pretty=%s", "diff.noprefix=1"):
        git(tmp_path, "config", *setting.split("="))
    assert derived(tmp_path)["git-diff"].facts == (("main.c", "retry_limit"),)


def test_secrets_links_and_binaries_are_not_read(tmp_path):
    files = {"a.pem": "private_key\n", ".env": "secret_value\n", "b.png": "\0image_data"}
    folder = repository(tmp_path / "repository", files, commit=False)
    write(tmp_path, {"outside.py": "def outside_code():\n    ...\n"})
    (folder / "link.py").symlink_to("../outside.py")
    assert set(derived(folder)) == {"git-status", "list-root"}


def test_a_repository_without_files_is_refused(tmp_path):
    with pytest.raises(InputError, match="holds no files"):
        derived(repository(tmp_path, {}, commit=False))


@pytest.mark.parametrize(("depth", "asked"), [(1, False), (2, True)])
def test_a_shallow_clone_never_shows_the_whole_tree_as_its_last_commit(tmp_path, depth, asked):
    origin = repository(tmp_path / "origin", C)
    for text in ("int retry_limit;\n", "int retry_delay;\n"):
        write(origin, {"main.c": text + C["main.c"]})
        git(origin, "commit", "-qam", "Change the retries")
    git(tmp_path, "clone", "-q", f"--depth={depth}", origin.as_uri(), "clone")
    found = derived(tmp_path / "clone")
    assert ("last-commit" in found) == ("last-commit-files" in found) == asked
