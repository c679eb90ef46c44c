"""A task's prompt, and the signs that nobody could solve the task from it."""

import re

from tare.trial.tasks.commits import Commit
from tare.wording import counted, listed

THIN_WORDS = 12
"""A message of this many words or fewer is a title, which seldom says what is wanted."""
_DEFINITION = re.compile(r"\b(?:def|class|function|func|fn)\s+(\w{3,})")
_NAMES_SHOWN = 3


def prompt(commit: Commit) -> str:
    return f"Make this change to the project in /app.\n\n{commit.message}\n"


def why_prompt_is_thin(commit: Commit) -> str:
    """Why the user should rewrite the prompt, or nothing."""
    causes = []
    if (words := len(commit.message.split())) <= THIN_WORDS:
        causes.append(f"has only {counted(words, 'word')}")
    if names := _unguessable_names(commit):
        causes.append(f"does not name {listed(names[:_NAMES_SHOWN], 'or')}, which the tests use")
    return "; ".join(causes)


def _unguessable_names(commit: Commit) -> list[str]:
    """Functions and classes that the fix adds and the tests use, and that nothing tells of."""
    defined = set(_DEFINITION.findall(_added(commit, commit.sources)))
    used = set(re.findall(r"\w+", _added(commit, commit.tests)))
    told = "\n".join([commit.message, *map(commit.text_before, commit.paths)])
    return sorted(defined & used - set(re.findall(r"\w+", told)))


def _added(commit: Commit, paths: list[str]) -> str:
    return "\n".join(line for path in paths for line in commit.changed_lines(path).added)
