"""What a release promised, as lines of text. A later release may only add lines."""

import dataclasses
import inspect
from pathlib import Path

RELEASE = Path(__file__).with_name("released") / "0.1.0"
RELEASES = RELEASE, RELEASE.with_name("0.2.0"), RELEASE.with_name("0.3.0")
MADE_BY_TARE = ("Saver", "Site", "Role", "InputError", "TareError")


def check_promise(name, lines, release=RELEASE):
    promised = (release / "promises" / f"{name}.txt").read_text().splitlines()
    assert promised
    broken = sorted(set(promised) - set(lines))
    assert not broken, "\n".join(broken)


def flags(name, command):
    """Each flag with its type and default. One that is required says so, and none may be added."""
    yield f"{name} requires {[x.human_readable_name for x in command.params if x.required]}"
    for flag in command.params:
        info = flag.to_info_dict()
        kind = "switch" if info.get("is_flag") else "value"
        is_option = flag.param_type_name == "option"
        for spelling in flag.opts if is_option else [f"argument {command.params.index(flag)}"]:
            yield f"{name} {spelling} {kind} default={info['default']!r}"
            if flag.multiple or flag.nargs == -1:
                yield f"{name} {spelling} repeats"
            for choice in getattr(flag.type, "choices", ()):
                yield f"{name} {spelling} takes {choice}"


def schema_keys(path, schema, definitions):
    """Each key with its types and fixed values, whatever the types are called."""
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    if "type" in schema:
        yield f"{path} {schema['type']}"
    for value in schema.get("enum", ()):
        yield f"{path} = {value}"
    inner = [(path, x) for x in schema.get("anyOf", ())]
    inner += [(f"{path}.{key}", x) for key, x in schema.get("properties", {}).items()]
    inner += [(f"{path}[]", x) for x in (schema.get("items"), *schema.get("prefixItems", ()))]
    inner.append((f"{path}.*", schema.get("additionalProperties")))
    for inner_path, part in inner:
        if isinstance(part, dict):
            yield from schema_keys(inner_path, part, definitions)


def printed_keys(path, value):
    yield path
    if isinstance(value, dict):
        for key, item in value.items():
            yield from printed_keys(f"{path}.{key}", item)
    elif isinstance(value, list):
        for item in value:
            yield from printed_keys(f"{path}[]", item)


def surface(name, thing):
    """A public name, its parameters with their places and defaults, and a class's members."""
    yield name
    if inspect.isclass(thing):
        fields = dataclasses.fields(thing) if dataclasses.is_dataclass(thing) else ()
        for member in {*dir(thing), *(field.name for field in fields)}:
            if not member.startswith("_") and not hasattr(Exception, member):
                value = getattr(thing, member, None)
                yield from surface(f"{name}.{member}", value if inspect.isroutine(value) else None)
    if callable(thing) and name.rpartition(".")[2] not in MADE_BY_TARE:
        parameters = inspect.signature(thing).parameters.values()
        needed = [x for x in parameters if x.default is x.empty and "VAR" not in x.kind.name]
        yield f"{name} requires {[x.name for x in needed]}"
        for place, x in enumerate(parameters):
            if "VAR" not in x.kind.name:
                yield f"{name}({x.name})"
            if x.kind is x.POSITIONAL_OR_KEYWORD:
                yield f"{name}({x.name}) is argument {place}"
            if isinstance(x.default, str | int | float | tuple | None):
                yield f"{name}({x.name}={x.default!r})"
