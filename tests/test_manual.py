"""The manual's links lead somewhere, and the output that it shows is today's."""

import re

import pytest
from msgspec.structs import replace

from tare import api
from tare.frameworks import report as frameworks_report
from tare.frameworks.adapter import bundled
from tare.reporting import to_screen
from tare.tokens import report as tokens_report
from tests.checks import ROOT
from tests.golden import README, check_shown

PUBLISHED = ROOT / "docs/benchmarks"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]


def test_the_readme_shows_the_published_sample():
    arms = [api.load(PUBLISHED / "sample" / name) for name in ("baseline.json", "stack.json")]
    layout = tokens_report.layout(tokens_report.summarise(arms))
    check_shown("tare tokens --sample", to_screen(layout))


def test_the_readme_shows_the_published_matrix():
    matrix = api.load(PUBLISHED / "sota-matrix.json")
    rows = tuple(x for x in matrix.rows_in("A") if bundled()[x.framework].settings.default)
    layout = frameworks_report.layout(replace(matrix, results=rows, sweeps=()))
    check_shown("tare frameworks", to_screen(layout))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", x.lower()).replace(" ", "-") for x in titles]
