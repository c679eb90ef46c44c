"""The manual's links lead somewhere, and the output that it shows is today's."""

import ast
import re

import pytest
from msgspec.structs import replace

from tare import api
from tare.frameworks import report as frameworks_report
from tare.frameworks.adapter import bundled
from tare.reporting import to_screen
from tare.tokens import report as tokens_report
from tests.checks import ROOT, assert_mermaid_parses
from tests.golden import README, check_shown

PUBLISHED = ROOT / "docs/benchmarks"
FRAMEWORKS = ROOT / "docs/frameworks.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]


def test_the_readme_shows_the_published_sample():
    arms = [api.load(PUBLISHED / "sample" / name) for name in ("baseline.json", "stack.json")]
    layout = tokens_report.layout(tokens_report.summarise(arms))
    check_shown("tare tokens --sample", to_screen(layout))


def matrix_on_screen(is_shown):
    matrix = api.load(PUBLISHED / "sota-matrix.json")
    rows = tuple(filter(is_shown, matrix.results))
    return to_screen(frameworks_report.layout(replace(matrix, results=rows)))


@pytest.mark.parametrize("page", [README, FRAMEWORKS], ids=lambda page: page.name)
def test_the_manual_shows_the_published_real_clients(page):
    printed = matrix_on_screen(lambda row: row.mode == "W")
    check_shown("tare frameworks --all --mode W --load 200 --faults", printed, page)


def test_the_manual_shows_the_published_default_frameworks():
    printed = matrix_on_screen(lambda x: x.mode == "A" and bundled()[x.framework].settings.default)
    check_shown("tare frameworks", printed, FRAMEWORKS)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", x.lower()).replace(" ", "-") for x in titles]


def test_the_picture_of_the_architecture_parses():
    assert_mermaid_parses((ROOT / "docs/architecture.md").read_text(encoding="utf-8"))


def test_the_architecture_names_files_that_exist():
    page = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    folders = ROOT, ROOT / "src/tare", ROOT / "benchmarks/scripts"
    for name in re.findall(r"`(\w[\w/]*(?:/|\.py))`", page):
        assert any((folder / name).exists() for folder in folders), name


def texts_in_the_source():
    """Every string of the product's, with `…` for each value that an f-string puts in."""
    yield (ROOT / "tare").read_text(encoding="utf-8")
    for file in (ROOT / "src/tare").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.JoinedStr):
                yield "".join(x.value if isinstance(x, ast.Constant) else "…" for x in node.values)
            elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                yield node.value


def test_troubleshooting_quotes_real_messages(tare, tmp_path):
    (tmp_path / "taken.tare").touch()
    (tmp_path / "runs.csv").write_text("arm,task,cost\nrtk,a,1\n")
    provoked = [
        tare("trial", "--judge", "runs.csv").stderr,
        tare("audit").stderr,
        tare("record", "--out", "taken.tare", "--", "true").stderr,
        README.read_text(encoding="utf-8"),  # its output is held to the product above
    ]
    texts = [*texts_in_the_source(), *provoked]
    page = (ROOT / "docs/troubleshooting.md").read_text(encoding="utf-8")
    messages = re.findall(r"^> (.*)", page, re.MULTILINE)
    assert messages
    for message in messages:
        pattern = re.compile(".+".join(map(re.escape, message.strip("…").split("…"))))
        assert any(map(pattern.search, texts)), message
