"""To accept a change to the golden files, run the tests with UPDATE_GOLDEN=1."""

import os
from pathlib import Path

README = Path(__file__).parents[1] / "README.md"


def check_golden(path, text):
    if os.environ.get("UPDATE_GOLDEN"):
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
    assert text == path.read_text(encoding="utf-8")


def check_shown(command, printed, page=README):
    """The page's block that begins `$ command` holds what the command printed."""
    text = page.read_text(encoding="utf-8")
    before, opening, rest = text.partition(f"```console\n$ {command}\n")
    assert opening, f"{page.name} does not show {command}"
    check_golden(page, f"{before}{opening}{printed.rstrip()}\n{rest[rest.index('```') :]}")
