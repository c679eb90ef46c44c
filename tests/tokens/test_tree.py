import os
import shutil

import pytest

from tare.git import Git
from tare.tokens.tree import read_tree
from tests.tokens.repositories import git, repository

FILES = {"src/é b.py": "one\n", "README": "two\n", ".gitignore": "results/\n"}


def of(folder):
    return read_tree(Git(folder, os.environ)).fingerprint


@pytest.fixture
def repo(tmp_path):
    return repository(tmp_path / "repo", FILES)


def test_a_copy_elsewhere_and_ignored_files_are_the_same_tree(repo, tmp_path):
    copy = shutil.copytree(repo, tmp_path / "copy")
    (copy / "results").mkdir()
    (copy / "results/baseline.json").write_text("{}")
    assert of(copy) == of(repo)


def test_every_kind_of_change_is_another_tree(repo):
    changes = [
        lambda: (repo / "src/é b.py").write_text("edited\n"),
        lambda: (repo / "src/é b.py").write_text("edited again\n"),
        lambda: (repo / "README").write_text("outside the subfolder\n"),
        lambda: (repo / "new").write_text("untracked\n"),
        lambda: (repo / "link").symlink_to("nowhere"),
        lambda: git(repo, "add", "."),
        lambda: git(repo, "commit", "-m", "More"),
        lambda: (repo / "README").unlink(),
    ]
    seen = {of(repo), of(repo / "src")}
    for change in changes:
        change()
        seen.add(of(repo / "src"))
    assert len(seen) == len(changes) + 2


def test_a_repository_with_no_commit_has_a_tree(tmp_path):
    repo = repository(tmp_path, FILES, commit=False)
    before = of(repo)
    (repo / "README").write_text("edited")
    assert of(repo) != before
