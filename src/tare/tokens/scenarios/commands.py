"""`--run`: a user's commands as scenarios. They have no facts, so nothing is checked."""

from collections.abc import Sequence

from tare.conversation.families import CODE_READERS, classify
from tare.errors import InputError
from tare.tokens.scenarios.records import ANY_EXIT, MAX_SCENARIOS, Scenario, Suite

_TIMEOUT_SECONDS = 120
"""A user's command is often a build or a test run, so it gets twice a scenario's usual time."""


def of_commands(commands: Sequence[str]) -> Suite:
    if len(commands) > MAX_SCENARIOS:
        raise InputError(f"--run: more than the limit of {MAX_SCENARIOS:,} commands")
    if not all(command.strip() and "\0" not in command for command in commands):
        raise InputError("--run needs a command, such as --run 'git status'")
    return Suite(tuple(_scenario(*numbered) for numbered in enumerate(commands, 1)))


def _scenario(number: int, command: str) -> Scenario:
    program = classify(command).family.partition(" ")[0]
    return Scenario(
        f"command-{number}",
        "What does this show?",
        run=command,
        exit=ANY_EXIT,
        noise="low" if program == "git" or program in CODE_READERS else "high",
        keywords="error failed warning result",
        timeout=_TIMEOUT_SECONDS,
    )
