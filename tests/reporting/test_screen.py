import pytest

from tare.reporting import Answer, Bars, Paragraph, Table, to_screen


def test_the_screen_shows_only_its_own_blocks_and_columns():
    table = Table(
        ["Name", "Hidden", "Cost", "Do"],
        [["[red]a", "x", 5, "\x1b[31mwait"], ["b", "y", 1000, "go"]],
        text_columns=(0, 3),
        screen_columns=(0, 2, 3),
        where="both",
    )
    layout = [
        Answer("Yes."),
        Paragraph("For the report."),
        Bars("t", "ms", [("a", 1)], where="both"),
        None,
        table,
        Paragraph("Next.", where="screen"),
    ]
    assert to_screen(layout).splitlines() == [
        "Yes.",
        "",
        "Name    Cost  Do",
        "[red]a     5  wait",
        "b       1000  go",
        "",
        "Next.",
    ]


def test_words_and_cells_wrap_to_the_width_and_a_path_stays_whole():
    path = "/a-long/path-" * 5
    table = Table(["a", "b"], [["word " * 30, 1]], where="screen")
    lines = to_screen([Answer(f"{'word ' * 30} {path}"), table], 40).splitlines()
    assert [line for line in lines if len(line) > 40] == [path]
    assert " ".join(lines).count("word") == 60


def test_a_crowded_table_wraps_its_titles_and_keeps_each_row_on_one_line():
    table = Table(
        ["Name", *["a rather long title"] * 6], [["a long name 1.0", *"123456"]], where="both"
    )
    *title, row = to_screen([table]).splitlines()
    assert len(title) == 2 and row.startswith("a long name 1.0")


@pytest.mark.parametrize("text", ["[red]x[/red]", "[/unopened]", ":smile:", "a|`b`<script>"])
def test_a_table_shows_markup_as_text(text):
    table = Table([text, "ms"], [[f"\x1b[31m{text}", 1.5]], where="screen")
    assert to_screen([table]).split() == [text, "ms", text, "1.5"]


def test_a_cell_wider_than_the_table_is_folded_and_not_cut():
    assert to_screen([Table(["name", "ms"], [["x" * 500, 1]], where="screen")]).count("x") == 500


def test_a_setting_stays_whole_while_another_column_can_wrap():
    row = ["a rather long name of a thing to change", "try A_LONG_VARIABLE_OF_THE_HOST=small"]
    lines = to_screen([Table(["What", "How"], [row], 2, where="screen")], 50).splitlines()
    assert max(map(len, lines)) <= 50
    assert "A_LONG_VARIABLE_OF_THE_HOST=small" in " ".join(lines).split()
