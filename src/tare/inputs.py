"""Reading the files that users write, into typed records."""

import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import inspect as types

from tare.errors import InputError, unknown_name

T = TypeVar("T")

MIB = 1 << 20
MAX_SETTINGS_BYTES = 4 * MIB
"""Far more than anyone writes by hand, so a larger file was named by mistake."""


def read_text(path: Path, limit: int = MAX_SETTINGS_BYTES) -> str:
    """Read a UTF-8 file, with or without a byte order mark. Any fault is an `InputError`."""
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
        if len(content) > limit:
            raise InputError(f"{path}: larger than the limit of {limit // MIB} MiB")
        return content.decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from error
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise InputError(f"{path}: line {line} is not UTF-8; save the file as UTF-8") from error


def parse_toml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:  # an overlong number is no TOMLDecodeError
        message = f"{path}: not valid TOML: {error}"
        # Quoted, the line shows causes that an editor hides, such as a no-break space.
        if place := re.search(r"at line (\d+), column \d+\)$", str(error)):
            line = text.split("\n")[int(place[1]) - 1]
            message += f": {line[:80]!r}"
        raise InputError(message) from error


def read_toml(path: Path, record: type[T]) -> T:
    return convert(parse_toml(path), record, str(path))


def convert(data: object, record: type[T], place: str) -> T:
    """Check `data` against a record; one with `forbid_unknown_fields` gets spelling hints."""
    try:
        return msgspec.convert(data, record)
    except msgspec.ValidationError as error:
        cause, _, at = str(error).partition(" - at `$")
        at = at.rstrip("`").lstrip(".")
        if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", cause, re.DOTALL):
            steps = re.findall(r"\[[^]]*]|[^.[]+", at)
            cause = unknown_name("key", unknown[1], _keys_at(types.type_info(record), steps))
        raise InputError(": ".join(filter(None, (place, at, cause)))) from error


def _keys_at(node: types.Type, steps: list[str]) -> Iterator[str]:
    """The keys that are allowed at the end of a path such as `scenario`, `[0]`, `call`."""
    match node:
        case types.UnionType(types=members):
            for member in members:
                yield from _keys_at(member, steps)
        case types.CollectionType(item_type=inner) | types.DictType(value_type=inner):
            yield from _keys_at(inner, steps[1:])
        case types.StructType(fields=fields):
            for field in fields:
                if not steps:
                    yield field.encode_name
                elif field.encode_name == steps[0]:
                    yield from _keys_at(field.type, steps[1:])
