"""Runs from a CSV file, as a program writes it or a spreadsheet saves it."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path

from tare.errors import InputError
from tare.inputs import MIB, read_text
from tare.trial.judge.result import Run
from tare.wording import listed

COLUMNS = ("arm", "task", "cost_usd", "solved")
MAX_CSV_BYTES = 64 * MIB
MAX_RUN_USD = 1e6
MIN_RUN_USD = 1e-12
"""Past these, a figure is no cost of one run, and its ratios would overflow."""
_TITLE_ROWS = 20
"""How far down the header is looked for."""
_DELIMITERS = ",;\t|"
_SOLVED = dict.fromkeys(("1", "true", "yes"), True) | dict.fromkeys(("0", "false", "no"), False)
_NO_COST = ("", "-", "na", "n/a", "#n/a", "nan", "null", "none", "unknown")
_TOTALS = ("total", "totals", "grand total", "sum")
_AROUND_DIGITS = re.compile(r"us\$|usd|[$\s'\u2019]")
_THOUSANDS_OR_DECIMALS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")

Row = Mapping[str, str]


def read_csv(path: Path) -> list[Run]:
    text = read_text(path, MAX_CSV_BYTES)
    try:
        delimiter, header_line, header = _find_header(text)
        rows = dict(_rows(text, delimiter, header_line, header))
        if not rows:
            raise ValueError("there are no runs below the header")
        mark = _decimal_mark(rows, delimiter)
        return [_run(line, row, mark) for line, row in rows.items()]
    except (ValueError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from error


def _lines(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    for cells in reader:
        yield reader.line_num, [" ".join(unicodedata.normalize("NFKC", x).split()) for x in cells]


def _column_names(cells: list[str]) -> list[str]:
    """Normalise a header's cells, so that `Cost (USD)` becomes `cost_usd`."""
    return ["_".join(re.findall(r"[^\W_]+", cell.lower())) for cell in cells]


def _find_header(text: str) -> tuple[str, int, list[str]]:
    """The delimiter and the row that give the most of the needed columns."""
    candidates = [
        (delimiter, line, _column_names(cells))
        for delimiter in _DELIMITERS
        for line, cells in islice(_lines(text, delimiter), _TITLE_ROWS)
    ]
    if not candidates:
        raise ValueError(f"the file is empty; it needs the columns {listed(COLUMNS)}")
    delimiter, line, header = max(candidates, key=lambda each: len({*each[2]} & {*COLUMNS}))
    if missing := [name for name in COLUMNS if name not in header]:
        found = ", ".join(filter(None, header))[:200] or "nothing"
        raise ValueError(f"no column named {listed(missing, 'or')}; line {line} has: {found}")
    if twice := [name for name in COLUMNS if header.count(name) > 1]:
        raise ValueError(f"line {line}: two columns are named {twice[0]}; rename one")
    return delimiter, line, header


def _rows(
    text: str, delimiter: str, header_line: int, header: list[str]
) -> Iterator[tuple[int, Row]]:
    width = max(at for at, name in enumerate(header, 1) if name)
    arms: dict[str, str] = {}  # a spreadsheet capitalises some of the words that are typed in
    for line, cells in _lines(text, delimiter):
        if line <= header_line or not any(cells):
            continue
        if any(cells[width:]):
            raise ValueError(
                f"line {line} has more cells than the header; quote any that holds {delimiter!r}"
            )
        row = dict.fromkeys(COLUMNS, "") | dict(zip(header, cells, strict=False))
        is_header_again = row["solved"].lower() == "solved"
        is_total = not row["task"] and next(filter(None, cells)).lower() in _TOTALS
        if not (is_header_again or is_total):
            row["arm"] = arms.setdefault(row["arm"].casefold(), row["arm"])
            yield line, row


def _digits(row: Row) -> str:
    return _AROUND_DIGITS.sub("", row["cost_usd"].lower())


def _decimal_mark(rows: Mapping[int, Row], delimiter: str) -> str:
    """Tell the decimal mark from the file's costs. If only ones like 1,234 have a mark, refuse."""
    doubtful = None
    for line, row in rows.items():
        digits = _digits(row)
        marks: list[str] = re.findall("[.,]", digits)
        if _THOUSANDS_OR_DECIMALS.fullmatch(digits):
            if marks == [","] and delimiter != ";":
                doubtful = doubtful or f"line {line}: cost_usd {row['cost_usd']!r}"
        elif marks and marks.count(marks[-1]) == 1:
            return marks[-1]
    if doubtful:
        raise ValueError(f"{doubtful} can be read in two ways; write it with a decimal point")
    return "," if any("," in _digits(row) for row in rows.values()) else "."


def _run(line: int, row: Row, mark: str) -> Run:
    for name in ("arm", "task"):
        if not row[name]:
            raise ValueError(f"line {line}: {name} is empty; each row must be one run")
    fault = row.get("fault", "")
    if not _SOLVED.get(fault.lower(), True):
        fault = ""
    solved = _SOLVED.get(re.sub(r"[.,]0+$", "", row["solved"].lower()))
    if solved is None and not fault:
        raise ValueError(f"line {line}: solved is {row['solved']!r}; write 1 or 0")
    return Run(row["arm"], row["task"], _cost(line, row, mark), bool(solved), fault=fault)


def _cost(line: int, row: Row, mark: str) -> float | None:
    digits, separator = _digits(row), "," if mark == "." else "."
    if digits in _NO_COST:
        return None
    whole = rf"\d*|[1-9]\d{{0,2}}([{separator}]\d{{3}})+"
    if re.fullmatch(rf"\+?(?=[{mark}]?\d)({whole})([{mark}]\d*)?(e[-+]?\d+)?", digits):
        cost = float(digits.replace(separator, "").replace(mark, "."))
        if not cost or MIN_RUN_USD <= cost <= MAX_RUN_USD:
            return cost or None
    raise ValueError(
        f"line {line}: cost_usd is {row['cost_usd'][:40]!r}; "
        f"write one run's dollars, such as 0{mark}42, or leave it empty if they are unknown"
    )
