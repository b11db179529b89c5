"""Damaged folders and failing machines give one line, and cost no earlier result."""

import errno
import shutil
from pathlib import Path

import pytest

from graphhc import storage
from graphhc.experiments.scoring import Scoring

SAVED = Path(__file__).parents[1] / "saved/1"
TRAIN = ("train", "train.jsonl", "--model", "flat", "--out", "run", "--quiet")


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("pattern", "commands"),
    [
        ("model/*.json", ["report", "explain"]),
        ("model/*.safetensors", ["report", "explain"]),
        ("settings.json", ["report"]),
        ("metrics.json", ["report"]),
        ("details.json", ["report"]),
    ],
)
def test_a_damaged_file_of_a_run_is_named(refused, trained, pattern, commands):
    [path] = trained.glob(pattern)
    whole = path.read_bytes()
    for content in (None, b"", whole[: len(whole) // 2], b"{}", b"[1]", b"[" * 100_000):
        path.unlink() if content is None else path.write_bytes(content)
        for command in commands:
            assert path.name in refused(command, trained, *["kitten"] * (command == "explain"))


@pytest.mark.parametrize("name", ["per-parent", "graphhc"])
def test_arrays_of_another_model_or_shape_are_refused(refused, name):
    shutil.copytree(SAVED / name, "model")
    shutil.copy(*SAVED.glob("mpad/*.safetensors"), *Path("model").glob("*.safetensors"))
    assert "wrong checksum" in refused("explain", "model", "kitten")
    meta, arrays = storage.load(SAVED / name)
    storage.save("model", meta, {key: array.ravel()[:-1] for key, array in arrays.items()})
    assert "model: damaged" in refused("explain", "model", "kitten")


@pytest.mark.parametrize(
    ("name", "setting"),
    [("graphhc", "channels=8"), ("per-parent", "learner=knn"), ("per-parent", "strategy=flat")],
)
def test_a_setting_that_the_weights_do_not_fit_is_named(refused, name, setting):
    line = refused("explain", SAVED / name, "kitten", "--set", setting)
    assert f"was trained with {setting.partition('=')[0]}=" in line
    assert "takes" in line and "threshold" in line


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), 2, "run: No space left"),
        (MemoryError(), 2, "out of memory"),
        (KeyboardInterrupt(), 130, ""),
    ],
)
def test_an_earlier_run_outlasts_a_failure_in_the_last_write(
    cli, trained, monkeypatch, error, status, message
):
    def fail(*_):
        raise error

    before = contents(trained)
    monkeypatch.setattr(Scoring, "write", fail)
    assert message in cli(*TRAIN, "--overwrite", status=status).err
    assert contents(trained) == before


@pytest.mark.parametrize("name", ["comparison.json", "runs/flat-seed-0/confusions.csv"])
def test_a_damaged_comparison_is_named(cli, refused, name):
    command = ("compare", "--train", "train.jsonl", "--models", "flat", "--out", "c", "--quiet")
    cli(*command)
    Path("c", name).write_text("{\n}")
    assert f"{name}: damaged" in refused(*command)
