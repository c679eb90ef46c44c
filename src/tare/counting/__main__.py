"""`python -m tare.counting [FILE]...` counts the tokens of files, or of standard input."""

import argparse
import sys
from contextlib import nullcontext
from pathlib import Path

from tare.counting import NAMES, tokenizer
from tare.errors import InputError, TareError
from tare.inputs import MIB
from tare.terminal import say, tell

MAX_BYTES = 256 * MIB


def main() -> None:
    parser = argparse.ArgumentParser("token_counter.py", description="Count tokens.")
    parser.add_argument("files", nargs="*", default=["-"], metavar="FILE", help="default: stdin")
    parser.add_argument("--tokenizer", default=NAMES[0], help=f"one of {', '.join(NAMES)}")
    options = parser.parse_args()
    counter = tokenizer(options.tokenizer)
    counts = [(counter.count(_read(name)), name) for name in options.files]
    if len(counts) > 1:
        counts.append((sum(count for count, _ in counts), "total"))
    for count, name in counts:
        say(f"{count}\t{counter.source}\t{name}")


def _read(name: str) -> str:
    try:
        with nullcontext(sys.stdin.buffer) if name == "-" else Path(name).open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{name}: {error.strerror}") from error
    if len(content) > MAX_BYTES:
        raise InputError(f"{name}: larger than the limit of {MAX_BYTES // MIB} MiB")
    return content.decode(errors="replace")


if __name__ == "__main__":
    try:
        main()
    except TareError as error:
        tell(f"tare: {error}")
        sys.exit(error.exit_code)
