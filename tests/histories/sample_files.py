"""The sample histories, with what the scripted provider billed for the requests in each."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

FOLDER = Path(__file__).with_name("samples")
BILLED = {  # the host; requests; input, cache writes, cache reads and output
    "pi-1.11.0.jsonl": ("pi", 7, (990_024, 3_081, 5_010, 188)),
    "opencode-1.19.5.sql": ("opencode", 10, (990_030, 26_863, 32_459, 255)),
    "opencode-1.19.5.json": ("opencode", 8, (990_024, 21_108, 26_727, 208)),
    "opencode-2.2.5.sql": ("opencode", 8, (990_024, 14_232, 24_122, 195)),
    "opencode-2.2.5.json": ("opencode", 7, (990_021, 10_306, 24_122, 172)),
    "gemini-cli-0.72.0.jsonl": ("gemini-cli", 11, (47_887, 0, 112_897, 315)),
    "gemini-cli-0.38.2.json": ("gemini-cli", 4, (9_270, 0, 27_696, 86)),
    "copilot-cli-1.0.102.jsonl": ("copilot-cli", 9, (27, 42_810, 52_118, 216)),
    # This release records its compaction's 6,730 cache writes as input.
    "copilot-cli-1.0.73.jsonl": ("copilot-cli", 8, (17_768, 24_994, 48_167, 188)),
    "atif-opencode.json": ("atif", 3, (9, 6_598, 13_127, 66)),
}


def place(sample, path):
    """Puts a sample at `path`. A database is left as opencode leaves it: in write-ahead mode."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if not sample.endswith(".sql"):
        return shutil.copyfile(FOLDER / sample, path)
    with closing(sqlite3.connect(path)) as database:
        database.executescript((FOLDER / sample).read_text())
        database.execute("PRAGMA journal_mode = WAL")
    return path


def rows_of(sample):
    """A document is one row."""
    text = (FOLDER / sample).read_text()
    return [json.loads(x) for x in (text.splitlines() if sample.endswith(".jsonl") else [text])]
