"""Recorded output, put into the forms that rtk asks a program for with flags of its own."""

import json
import math
import re
from collections.abc import Iterator

from tare.savers.rtk_replay.sections import DIFF_START, search_lines

Forms = dict[str, str]

_COMMIT = re.compile(
    r"^commit (?P<hash>\w{7})\w*.*\n(?:Merge: .*\n)?Author: +(?P<author>.*?) <.*\nDate: .*\n\n"
    r" {4}(?P<subject>.*)\n?(?P<body>(?: {4}.*\n?)*)",
    re.MULTILINE,
)
_AGE = "2 days ago"
"""rtk shows a commit's age, which a transcript does not hold."""
_STAT_COLUMNS = 80
_STATUS_ENTRY = re.compile(r"\t(?:(modified|new file|deleted|renamed|both \w+): +)?(.*)")
_STATUS_LETTERS = {"modified": "M", "new file": "A", "deleted": "D", "renamed": "R"}
_PYTEST_EXTRAS = re.compile(
    r"^(=+ (test session starts|short test summary) .*|FAILED \S+::.*"
    r"|(platform|rootdir:|configfile:|plugins:|collected) .*)\n",
    re.MULTILINE,
)
_GO_TEST = re.compile(r"\s*(?:=== \w+ +|--- (PASS|FAIL|SKIP): )(\S+)")
_GO_PACKAGE = re.compile(r"(ok|FAIL|\?) *\t(\S+)")
_GO_ACTIONS = {"ok": "pass", "FAIL": "fail", "?": "skip"}


def plain(text: str) -> Forms:
    return {"plain": text}


def diff(text: str) -> Forms:
    return {"plain": text, "stat": _stat(text)}


def show(text: str) -> Forms:
    start = DIFF_START.search(text)
    patch, commit = text[start.start() :] if start else "", _COMMIT.search(text)
    summary = _headline(commit) if commit else ""
    return {"plain": text, "stat": _stat(patch), "summary": summary, "parsable": patch}


def file(text: str) -> Forms:
    return {"plain": text, "type": "blob\n"}


def log(text: str) -> Forms:
    entries = (
        f"{_headline(x)}\n{re.sub('(?m)^ {4}', '', x['body']).lstrip()}\n---END---"
        for x in _COMMIT.finditer(text)
    )
    return {"plain": text, "parsable": "\n".join(entries)}


def _headline(commit: re.Match[str]) -> str:
    return f"{commit['hash']} {commit['subject']} ({_AGE}) <{commit['author']}>"


def _stat(patch: str) -> str:
    """The table of `git diff --stat`, as git lays it out for a pipe."""
    files = [
        (x.partition("\n")[0].rpartition(" b/")[2], hunks.count("\n+"), hunks.count("\n-"))
        for x in DIFF_START.split(patch)[1:]
        for hunks in [x.partition("\n@@")[2]]
    ]
    if not files:
        return ""
    most = max(added + removed for _, added, removed in files)
    digits, names = len(str(most)), max(len(name) for name, _, _ in files)
    bar, room = most, _STAT_COLUMNS - digits - len("  |   ")
    if names + bar > room:
        # git gives the bars three eighths of the width, less the counts beside them.
        bar = min(bar, _STAT_COLUMNS * 3 // 8 - (_STAT_COLUMNS - room))
        names = min(names, room - bar)
        bar = min(most, room - names)
    lines = []
    for name, added, removed in files:
        shown = name if len(name) <= names else f"...{name[3 - names :]}"
        plus, minus = (math.ceil(count * bar / (most or 1)) for count in (added, removed))
        lines.append(f" {shown:{names}} | {added + removed:{digits}} {'+' * plus}{'-' * minus}\n")
    added = sum(count for _, count, _ in files)
    removed = sum(count for _, _, count in files)
    totals = f" {len(files)} files changed, {added} insertions(+), {removed} deletions(-)\n"
    return "".join(lines) + totals


def status(text: str) -> Forms:
    branch, upstream = re.search("On branch (.*)", text), re.search("Your branch .*'(.*)'", text)
    name = branch[1] if branch else "HEAD (no branch)"
    lines, staged = [f"## {name}...{upstream[1]}" if upstream else f"## {name}"], False
    for line in text.splitlines():
        if line.startswith("Changes "):
            staged = "to be committed" in line
        elif entry := _STATUS_ENTRY.fullmatch(line):
            letter = _STATUS_LETTERS.get(entry[1], "U")
            tracked_code = f"{letter} " if staged else f" {letter}"
            code = tracked_code if entry[1] else "??"
            lines.append(f"{code} {entry[2]}")
    return {"plain": text, "parsable": "\n".join([*lines, ""])}


def search(text: str) -> Forms:
    """Give each line a file and a number, which rtk always asks for, whatever it then shows."""
    lines = (
        f"{x.file or 'plain'}\0{x.number or at}{':' if x.matches else '-'}{x.text}\n"
        if x
        else "--\n"
        for at, x in enumerate(search_lines(text), 1)
    )
    return {"plain": text, "parsable": "".join(lines)}


def paths(text: str) -> Forms:
    return {"plain": text, "parsable": text.replace("\n", "\0")}


def pytest(text: str) -> Forms:
    """Drop the opening lines and the closing list of failures, as rtk's own flags would."""
    return plain(_PYTEST_EXTRAS.sub("", text))


def go_test(text: str) -> Forms:
    return {"plain": text, "parsable": "".join(f"{json.dumps(x)}\n" for x in _go_events(text))}


def _go_events(text: str) -> Iterator[dict[str, str]]:
    """Turn plain `go test` output into the events of `go test -json`.

    Go names a package only after its tests. A package that passes in silence is given one test.
    """
    waiting: list[dict[str, str]] = []
    endings: dict[str, str] = {}
    test = {}
    for line in [*text.splitlines(keepends=True), ""]:
        package = _GO_PACKAGE.match(line)
        if found := _GO_TEST.match(line):
            test = {"Test": found[2]}
            endings |= {found[2]: found[1].lower()} if found[1] else {}
        elif package or line.strip() in ("PASS", "FAIL"):
            test = {}
        waiting.append({"Action": "output", **test, "Output": line})
        if not (package or (endings and not line)):
            continue
        action, name = (_GO_ACTIONS[package[1]], package[2]) if package else ("pass", "unnamed")
        ending = {"Action": action}
        if "[build failed]" in line or "[setup failed]" in line:
            yield from ({**x, "Action": "build-output", "ImportPath": name} for x in waiting[:-1])
            yield {"Action": "build-fail", "ImportPath": name}
            waiting, ending["FailedBuild"] = waiting[-1:], name
        elif action == "pass" and not endings:
            endings = {"Test": "pass"}
        waiting += [{"Action": outcome, "Test": x} for x, outcome in endings.items()]
        yield from ({"Package": name, **event} for event in [*waiting, ending])
        waiting, endings = [], {}
