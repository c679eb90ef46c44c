"""A history whose padding has a known worth, and savers that are known to be good or bad."""

import json
import random
import re
import sys
from pathlib import Path

from tare import counting
from tests.audit.rows import call, prompt, reply, result, write

PROGRAM = Path(__file__).with_name("planted_saver.py")
WORTHLESS = ("drop", "dots", "names", "dedent", "ok", "head", "tail", "half")
FIXED_TOKENS = 6000
CLAUDE_TO_O200K = 1.2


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


def session(folder, *steps):
    """One conversation, from each step's tool, arguments and output."""
    rows, cached, new = [prompt("Go.")], 0, 1000
    for number, (tool, arguments, output) in enumerate(steps):
        calls = [call(f"c{number}", tool, **arguments)]
        rows.append(reply(f"r{number}", 0, 20, write=new, read=cached, calls=calls))
        rows.append(result(f"c{number}", output))
        cached, new = cached + new, 20 + len(output) // 4
    return write(folder / "session.jsonl", *rows, reply("end", 0, 5, write=new, read=cached))


def rows_of(text):
    """Some share a line."""
    for line in text.split("\n"):
        while line := line.strip():
            row, end = json.JSONDecoder().raw_decode(line)
            yield row
            line = line[end:]


def has_output(content):
    """To take the padding off any other result would empty it, which is a miss."""
    return isinstance(content, str) and re.sub(r"^Exit code \d+", "", content).strip()


def pad(source, folder, lines):
    """A copy of real transcripts, with padding after each shell result and on the bill."""
    padding = "".join(f"\nPADDING {n}: nothing here is ever read again" for n in range(lines))
    tokens = round(CLAUDE_TO_O200K * counting.tokenizer().count(padding))
    for path in source.rglob("*.jsonl"):
        rows = list(rows_of(path.read_text(encoding="utf-8")))
        shells, replies, old, new, context = set(), {}, 0, 0, 0
        for row in rows:
            message = row.get("message") or {}
            for block in content if isinstance(content := message.get("content"), list) else ():
                if block.get("name") == "Bash":
                    shells.add(block["id"])
                elif block.get("tool_use_id") in shells and has_output(block["content"]):
                    block["content"] += padding
                    new += tokens
            if row.get("subtype") == "compact_boundary":
                old = new = 0
            if (usage := message.get("usage")) and usage["cache_creation_input_tokens"]:
                read, written = (usage[f"cache_{x}_input_tokens"] for x in ("read", "creation"))
                if message["id"] not in replies:
                    kept = old if read >= 0.9 * context else 0
                    replies[message["id"]] = kept, old + new - kept
                    old, new, context = old + new, 0, read + written
                usage.pop("cache_creation", None)
                usage["cache_read_input_tokens"] += replies[message["id"]][0]
                usage["cache_creation_input_tokens"] += replies[message["id"]][1]
        write(folder / path.name, *rows)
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
