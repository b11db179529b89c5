import bz2
import gzip
import lzma
import random

import pytest

from graphhc.data import limits, load_files, read_records
from graphhc.errors import InputError

HEADER = "text,labels\n"


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    for name, limit in {"MAX_TEXT": 1000, "MAX_LABEL_CELL": 500, "ALWAYS_UNPACKED": 40_000}.items():
        monkeypatch.setattr(limits, name, limit)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", HEADER + "x" * 1001, "line 2: longer than the limit of 1,000"),
        ("a.csv", HEADER + '"' + "x\n" * 501, "row 2: a cell, perhaps with an unclosed"),
        ("a.csv", HEADER + "x," + "y" * 501, "row 2: the cell of labels: longer than"),
        ("a.csv", HEADER + "x," + "y>" * 101, "the path from 'y' > 'y' is more than 100 levels"),
        ("root/Pet/a.txt", "x\n" * 501, "longer than the limit of 1,000"),
    ],
    ids=["line", "cell", "labels", "path", "file"],
)
def test_too_much_is_refused(write, tmp_path, name, content, message):
    write(name, content)
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        load_files(tmp_path / name.split("/")[0])


def test_deeply_nested_lists_are_refused(write, monkeypatch):
    monkeypatch.undo()  # the depth that Python takes depends on its version
    with pytest.raises(InputError, match=r"a.jsonl, line 1: .*nested too deeply"):
        load_files(write("a.jsonl", '{"text":' + "[" * 1_000_000))


@pytest.mark.parametrize(("ending", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
@pytest.mark.parametrize("ordinary_lines", [0, 50])
def test_a_file_may_unpack_only_as_real_data_does(write, ending, module, ordinary_lines):
    draw = random.Random(0)
    lines = [draw.randbytes(10).hex().encode() + b"\n" for _ in range(3000)]
    path = write(f"a.{ending}", module.compress(b"".join(lines)))
    assert len(list(read_records(path, labelled=False))) == 3000
    parts = b"".join(lines[:ordinary_lines]), (b" " * 99 + b"\n") * 20_000
    path.write_bytes(b"".join(map(module.compress, parts)))
    with pytest.raises(InputError, match="unpacks to more than 200 times"):
        list(read_records(path, labelled=False))
