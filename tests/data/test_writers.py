import csv
import errno
import json

import pytest

from graphhc.data import Record, read_records, write_predictions
from graphhc.errors import InputError
from graphhc.hierarchy import Hierarchy

RECORDS = [
    Record("=1+1", [["=SUM(A1)", "a > b"], ["x|y", "Toys, Games & More"]], "-7"),
    Record('two\r\nlines; "café"\t\u2028', [["['q']", " back\\ "]], "@id"),
    Record("", [], "3"),
    Record("'=kept", [["+1"]], "\t=4"),
    Record("text", [["labels"]], "id"),
]
ROWS = [(record, record.labels, [0.5] * len(record.labels)) for record in RECORDS]


@pytest.mark.parametrize("name", ["p.jsonl", "p.jsonl.gz", "p.csv", "p.csv.gz", "p.tsv"])
def test_output_reads_back_as_input(tmp_path, name):
    assert write_predictions(iter(ROWS), tmp_path / name) == len(ROWS)
    assert list(read_records(tmp_path / name)) == RECORDS


def test_json_lines_are_not_passed_off_as_a_workbook(tmp_path):
    with pytest.raises(InputError, match=r"p\.xlsx: cannot write.*\.csv"):
        write_predictions(iter(ROWS), tmp_path / "p.xlsx")
    assert not list(tmp_path.iterdir())


def test_integer_labels_come_back_from_a_table(tmp_path):
    write_predictions([(Record("a", []), [-2, 10], [0.9, 0.8])], tmp_path / "p.csv")
    records = read_records(tmp_path / "p.csv", hierarchy=Hierarchy.from_edges([], [-2, 10]))
    assert list(records) == [("a", [-2, 10], None)]


def test_no_cell_is_a_formula(capsys):
    write_predictions(ROWS, format="csv")
    rows = list(csv.reader(capsys.readouterr().out.splitlines(keepends=True)))
    assert rows[0] == ["id", "text", "labels", "scores"]
    assert rows[1][3] == "0.5000 | 0.5000"
    assert not [cell for row in rows for cell in row if cell.lstrip().startswith(tuple("=+-@"))]


def test_json_has_one_line_a_record(capsys):
    write_predictions([*ROWS, (Record("half \ud83d", []), ["a"], [1 / 3])])
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) == len(ROWS) + 1
    assert json.loads(lines[-1]) == {"text": "half \ud83d", "labels": ["a"], "scores": [0.3333]}


def test_a_failure_leaves_the_older_file(write, tmp_path):
    def rows():
        yield ROWS[0]
        raise KeyboardInterrupt

    path = write("p.csv", "older")
    with pytest.raises(KeyboardInterrupt):
        write_predictions(rows(), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["older"]


def test_the_output_may_replace_its_input(write):
    path = write("p.jsonl", '{"text": "a"}\n' * 5000)
    assert (
        write_predictions(((r, [], []) for r in read_records(path, labelled=False)), path) == 5000
    )


def test_ids_that_a_table_has_no_column_for_are_reported(tmp_path, caplog):
    write_predictions([(Record("a", []), [], []), ROWS[0]], tmp_path / "p.csv")
    assert "1 id(s) are not in the table" in caplog.text


def test_a_folder_is_no_output_file(tmp_path):
    with pytest.raises(InputError, match="cannot write"):
        write_predictions(ROWS, tmp_path)


def test_a_full_disk_names_the_file(tmp_path):
    def rows():
        yield ROWS[0]
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(InputError, match=r"cannot write .*p\.csv: No space left"):
        write_predictions(rows(), tmp_path / "p.csv")
