import pytest

from benchmarks import rare_classes


@pytest.mark.parametrize(
    ("share", "sizes"), [(0.1, "42 train, 21 valid"), (0, "40 train, 20 valid")]
)
def test_a_class_is_cut_everywhere_but_in_the_test_split(folder, capsys, share, sizes):
    options = f"--classes 1 --share {share} --models per-parent --seeds 1".split()
    assert rare_classes.main([str(folder), "--out", str(folder / "out"), *options]) == 0
    table = capsys.readouterr().out
    assert f"{sizes}, 12 test" in table and "Minority F1" in table
    assert table.split()[-2] == ("100.00" if share else "0.00")
