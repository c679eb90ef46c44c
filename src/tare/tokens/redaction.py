"""Results are shared, so they hold none of this machine's paths and none of its keys."""

import os
import re
import sys
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import msgspec

import tare
from tare.environments import cache_folder

T = TypeVar("T")

_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSW|CREDENTIAL|AUTH(?!OR)", re.IGNORECASE)
_SHORTEST_SECRET = 8
"""A shorter value is no key, and hiding it would damage ordinary text."""
_FREE_TEXT = ("action", "arguments", "ask", "facts", "lost_facts", "reason", "rewritten")
_PATH_START, _PATH_END = r"(?<![\w.-])", r"(?![\w-]|\.\w)"


class Redactor:
    """Replaces this machine's paths and keys in a record before it is saved."""

    def __init__(self, repository: Path, settings: Iterable[Mapping[str, str]] = ()) -> None:
        """`settings` are the environments of MCP servers, where keys are usually kept."""
        self._secrets = {
            value
            for variables in (os.environ, *settings)
            for name, value in variables.items()
            if _SECRET_NAME.search(name) and len(value) >= _SHORTEST_SECRET
        }
        temporary = re.escape(str(Path(tempfile.gettempdir()).resolve()))
        folders = {
            Path.home(): "~",
            Path(sys.prefix): "<python>",
            Path(tare.__file__).parent: "<tare>",
            cache_folder(): "<cache>",
            repository: ".",
        }
        # The deepest folder goes first, and one like /usr is nobody's own.
        patterns = [
            (re.escape(str(folder)), name)
            for folder, name in sorted(folders.items(), key=lambda pair: -len(pair[0].parts))
            if folder not in (Path("/"), Path("/usr"), Path("/usr/local"))
        ]
        patterns.append((rf"{temporary}/tare-\w{{8}}", "<scratch>"))
        self._folders = [(re.compile(_PATH_START + x + _PATH_END), name) for x, name in patterns]

    def __call__(self, record: T) -> T:
        """Hides keys in free text alone, since a password may be spelt like an id or a status."""
        return msgspec.convert(self._walk(msgspec.to_builtins(record), _FREE_TEXT), type(record))

    def without_paths(self, records: object) -> object:
        """Hides only the paths, for a hash that is the same on any machine."""
        return self._walk(msgspec.to_builtins(records), ())

    def _walk(self, value: Any, fields: tuple[str, ...], free: bool = False) -> Any:
        if isinstance(value, dict):
            return {key: self._walk(x, fields, free or key in fields) for key, x in value.items()}
        if isinstance(value, list | tuple):
            return [self._walk(part, fields, free) for part in value]
        if not isinstance(value, str):
            return value
        for secret in sorted(self._secrets, key=len, reverse=True) if free else ():
            value = value.replace(secret, "<secret>")
        for pattern, name in self._folders if "/" in value else ():
            value = pattern.sub(name, value)
        return value.encode(errors="replace").decode()
