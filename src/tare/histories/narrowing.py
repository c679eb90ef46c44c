"""`--since`, `--until` and `--project`."""

import re
from collections.abc import Sequence
from datetime import date, datetime, time
from pathlib import Path, PurePosixPath

from tare.conversation import Conversation, requests_of
from tare.errors import InputError, unknown_name

_FIRST_DAY, _LAST_DAY = date(1970, 1, 2), date(9999, 1, 2)
"""Any time between these days can be converted to any zone."""
_WORKTREE = re.compile(r"/\.(claude/)?worktrees/.*")
_TELLING_FOLDER = re.compile(r"(\w:)?(/home|/Users)/[^/]*|/[^/]*|\w:/?")
"""A folder whose name would give away its whole path, or its user's name."""


def narrow(
    conversations: Sequence[Conversation],
    since: date | None,
    until: date | None,
    project: str | None,
) -> list[Conversation]:
    """Keeps the conversations with a request in the period and the project.

    Their other requests stay as context, but are no longer billed.
    """
    if project is not None:
        conversations = _in_project(conversations, project)
    if since or until:
        start = datetime.combine(since or _FIRST_DAY, time.min).astimezone()
        end = datetime.combine(min(until or _LAST_DAY, _LAST_DAY), time.max).astimezone()
        for request in requests_of(conversations):
            request.billed &= request.time is not None and start <= request.time <= end
    return [x for x in conversations if any(request.billed for request in requests_of([x]))]


def project_name(conversation: Conversation) -> str:
    """The working folder's own name, which a result may hold."""
    folder = _WORKTREE.sub("", conversation.folder.replace("\\", "/"))
    if _TELLING_FOLDER.fullmatch(folder):
        return "a home or top-level folder"
    return PurePosixPath(folder).name


def _in_project(conversations: Sequence[Conversation], project: str) -> list[Conversation]:
    is_path = "/" in project.rstrip("/") or project.rstrip("/") in ("", ".", "..", "~")
    typed = Path(project).expanduser() if is_path else Path(project)
    roots = {typed.absolute(), typed.resolve()} if is_path else set()

    def belongs(conversation: Conversation) -> bool:
        folder = _folder(conversation)
        if is_path:
            return any(folder.is_relative_to(root) for root in roots)
        names = (*folder.parts, _filed_under(conversation))
        return typed.name.casefold() in map(str.casefold, names)

    chosen = [conversation for conversation in conversations if belongs(conversation)]
    if conversations and not chosen:
        known = {str(_folder(x)) if is_path else _folder(x).name for x in conversations if x.folder}
        if not known:
            raise InputError(f"--project {project}: these transcripts record no working folder")
        raise InputError(unknown_name("project", project, known))
    return chosen


def _folder(conversation: Conversation) -> PurePosixPath:
    return PurePosixPath(conversation.folder.replace("\\", "/"))


def _filed_under(conversation: Conversation) -> str:
    """Claude Code's own name for the project: the folder below `projects/`."""
    _, found, below = conversation.path.rpartition("projects/")
    return below.partition("/")[0] if found else ""
