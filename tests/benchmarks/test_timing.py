from benchmarks import timing


def test_the_methods_of_a_neural_and_a_classical_model_are_timed(capsys):
    assert timing.main(["graphhc", "flat", "--size", "small"]) == 0
    rows = [line.split(" | ") for line in capsys.readouterr().out.splitlines()[-2:]]
    assert [row[0].strip("| ") for row in rows] == ["graphhc", "flat"]
    assert all(len(row) == 7 and int(row[2].replace(",", "")) > 0 for row in rows)


def test_every_command_runs_and_is_timed(capsys):
    assert timing.main(["flat", "--size", "small", "--commands"]) == 0
    titles, _, row = capsys.readouterr().out.splitlines()[-3:]
    assert titles.count("|") == row.count("|") == 10
