"""A history whose padding has a known worth, and savers that are known to be good or bad."""

import json
import random
import sys
from pathlib import Path

from tare import counting
from tests.audit.rows import call, prompt, reply, result, write

PROGRAM = Path(__file__).with_name("planted_saver.py")
WORTHLESS = ("drop", "dots", "names", "dedent")
FIXED_TOKENS = 6000


def source_file(chance, name):
    """Deeply indented, so that stripping the indentation takes much off."""
    indent = "\t " * 6
    lines = (f"{indent}{name}_{n} = total + {chance.randrange(99)} * rate\n" for n in range(30))
    return "".join(lines)


def conversation(number, steps, padding):
    """The agent prints a file and then edits it, over and over. All is cached as it grows."""
    count, chance = counting.tokenizer().count, random.Random(number)
    rows = [prompt("Fix the rates.", sessionId=str(number))]
    cached, new = 0, FIXED_TOKENS
    for step in range(steps):
        name = f"step{number}x{step}"
        text = source_file(chance, name)
        padded = text + "".join(f"PADDING {chance.random()}\n" for _ in range(padding))
        edit = {"old_string": "".join(text.splitlines(True)[3:5]), "new_string": "pass\n"}
        for tool, arguments, output in (
            ("Bash", {"command": f"cat secret-{name}.py", "description": "Show rates"}, padded),
            ("Edit", edit, "Done."),
        ):
            id, written = f"{tool}-{name}", count(json.dumps(arguments))
            calls = [call(id, tool, **arguments)]
            rows.append(reply(id, 0, written, write=new, read=cached, calls=calls))
            rows.append(result(id, output))
            cached, new = cached + new, written + count(output) + 20
    rows.append(reply(f"end{number}", 0, 5, write=new, read=cached))
    return [row | {"sessionId": str(number)} for row in rows]


def history(folder, *, conversations=3, steps=10, padding=0):
    for number in range(conversations):
        write(folder / f"{number}.jsonl", *conversation(number, steps, padding))
    return [folder]


def saver(folder, kind, manner):
    """A `filter` or a `proxy` that does one of the things in planted_saver.py."""
    command = [sys.executable, "-IS", str(PROGRAM), manner]
    command += ["{port}", "{upstream}"] if kind == "proxy" else []
    return declared(folder, f"{manner}-{kind}", f"[{kind}]\ncommand = {json.dumps(command)}")


def declared(folder, name, text):
    path = folder / f"{name}.toml"
    path.write_text(text)
    return path
