import pytest

from graphhc.data import ReadOptions, read_records
from graphhc.errors import InputError

TABLES = {
    "paths": [(f"Pet > Kind{i}", f"item{i}") for i in range(6)],
    "names that recur": [(f"Long name {i % 2}", f"item{i}") for i in range(12)],
    "names that do not": [(f"C{i}", f"some more words about this item {i}") for i in range(6)],
}
each_table = pytest.mark.parametrize("rows", TABLES.values(), ids=TABLES)
each_use = pytest.mark.parametrize(
    ("name", "labelled"), [("a.txt", True), ("a.txt", False), ("a.tsv", True), ("a.tsv", False)]
)


def tabbed(rows):
    return "".join("\t".join(row) + "\n" for row in rows)


def texts(path, labelled=True, **options):
    return [record.text for record in read_records(path, ReadOptions(**options), labelled)]


@each_table
@each_use
def test_swapped_columns_are_refused_until_a_header_names_them(write, rows, name, labelled):
    expected, swapped = [text for _, text in rows], tabbed(map(reversed, rows))
    assert texts(write(name, tabbed(rows)), labelled) == expected
    with pytest.raises(InputError, match="columns may be swapped; add a first line"):
        texts(write(name, swapped), labelled)
    assert texts(write(name, "text\tlabels\n" + swapped), labelled) == expected


@each_table
@each_use
def test_a_title_is_refused(write, rows, name, labelled):
    for title in ("Report", "Report\t\n\t", "Report\t2024-01-31", "Category\tDescription"):
        with pytest.raises(InputError, match=r"line 1: '\w+.*' looks like a title"):
            texts(write(name, f"{title}\n{tabbed(rows)}"), labelled)


def test_a_short_title_stands_out_among_texts_without_spaces(write):
    rows = [(f"学科{i}", "本文研究了土壤中的水分对作物生长的影响" + "很大" * i) for i in range(8)]
    assert len(texts(write("a.txt", tabbed(rows)))) == 8
    with pytest.raises(InputError, match="looks like a title"):
        texts(write("a.txt", tabbed([("论文摘要", "一月汇总"), *rows])))


def test_a_title_above_hft_cnn_s_lines_is_refused(write):
    with pytest.raises(InputError, match=r"looks like a title.*--format hft-cnn"):
        texts(write("a.txt", "Report\t\n" + "a,a@b\tred cat\n" * 2))


def test_a_named_format_settles_a_doubt_but_not_a_plain_mistake(write):
    named = {"format": "label-tab-text"}
    path = write("a.txt", "fruit\tfig\ntool\tsaw\n")
    with pytest.raises(InputError, match="--format label-tab-text"):
        texts(path)
    assert texts(path, **named) == ["fig", "saw"]
    with pytest.raises(InputError, match="swapped"):
        texts(write("a.txt", tabbed(map(reversed, TABLES["paths"]))), **named)
    with pytest.raises(InputError, match="title"):
        texts(write("a.txt", "Report\t\n" + tabbed(TABLES["paths"])), **named)


def test_one_line_without_a_tab_does_not_turn_labels_into_text(write):
    with pytest.raises(InputError, match=r"line 7: no tab.*--format lines"):
        texts(write("a.txt", tabbed(TABLES["paths"]) + "End of report\n"), labelled=False)


def test_a_rare_label_may_come_first(write):
    rows = [("Misc", "glue stick"), ("Pet > Cat", "kitten food"), ("Pet > Dog", "long leash")]
    assert len(texts(write("a.txt", tabbed(rows)))) == 3
