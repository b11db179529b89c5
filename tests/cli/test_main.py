import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from graphhc.data import DATASETS
from graphhc.estimators.registry import MODELS

RUN_PY = Path(__file__).parents[2] / "run.py"


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", RUN_PY, *arguments]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    return {line.rpartition("|")[2].strip() for line in lines}


def test_help_imports_nothing_heavy():
    modules = imported_by("--help")
    assert "typer" in modules
    assert not modules & {"numpy", "scipy", "sklearn", "torch", "gensim", "yaml"}


def test_predict_with_a_classical_model_imports_only_what_it_needs(trained):
    modules = imported_by("predict", trained, "test.jsonl")
    assert "sklearn" in modules
    assert not modules & {"torch", "torch_geometric", "gensim", "networkx", "pooch", "jinja2"}


def test_a_report_imports_only_what_its_model_needs(trained):
    assert not imported_by("report", trained) & {"torch", "networkx"}
    shutil.rmtree(trained / "model")  # as in the runs of a comparison
    assert not imported_by("report", trained) & {"sklearn", "scipy.stats"}


def test_loading_a_model_starts_no_full_garbage_collection(trained):
    script = "import gc, graphhc.cli; graphhc.cli.main(); print(gc.get_stats()[2]['collections'])"
    command = [sys.executable, "-c", script, "predict", trained, "test.jsonl", "--out", "out.csv"]
    assert subprocess.run(command, capture_output=True, check=True).stdout.strip() == b"0"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("trian", "Did you mean 'train'"),
        ("train train.jsonl", "--out"),
        ("train train.jsonl --out x --seed one", "--seed"),
        ("train train.jsonl --out x --seed -1", "seed must be from 0"),
        ("train absent.csv --model flat --out x", "absent.csv: No such file"),
        ("train train.jsonl --model per-parnet --out x", "did you mean 'per-parent'"),
        ("train train.jsonl --model flat --set lerner=svm --out x", "did you mean 'learner'"),
        ("train train.jsonl --model flat --set beam=wide --out x", "beam must be int"),
        ("train train.jsonl --model flat --set beam --out x", "expected KEY=VALUE"),
        ("train train.jsonl --model flat --set threshold=5 --out x -q", "threshold must be"),
        ("train train.jsonl --model flat --out test.jsonl", "test.jsonl: is a file"),
        ("train train.jsonl --model flat --out test.jsonl/x", "test.jsonl/x: Not a directory"),
        ("train train.jsonl --out x --resume --overwrite", "not both"),
        ("--dataset rcv2", "did you mean 'rcv1'"),
        ("--config absent.yaml", "absent.yaml: no such file"),
        ("predict x test.jsonl", "x: not a saved model"),
        ("report x", "x: not a finished run"),
        ("models flatt", "did you mean 'flat'"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing(refused, arguments, cause):
    assert cause in refused(*arguments.split())
    assert not Path("x").exists()


def test_a_bad_row_is_named(refused):
    Path("bad.jsonl").write_text('{"text": "a", "labels": ["x"]}\n{"text": \n')
    assert "bad.jsonl, line 2" in refused("train", "bad.jsonl", "--model", "flat", "--out", "x")


@pytest.mark.parametrize("target", ["closed pipe", "/dev/full"])
def test_standard_output_that_fails_gives_no_traceback(target):
    if target == "closed pipe":
        reader, writer = os.pipe()
        os.close(reader)
    elif os.path.exists(target):
        writer = os.open(target, os.O_WRONLY)
    else:
        pytest.skip(f"there is no {target}")
    done = subprocess.run([sys.executable, RUN_PY, "models"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    full = (2, b"error: No space left on device\n")
    assert (done.returncode, done.stderr) == ((1, b"") if target == "closed pipe" else full)


def test_ctrl_c_during_the_first_imports_gives_no_traceback():
    Path("typer.py").write_text("raise KeyboardInterrupt")
    found_first = os.environ | {"PYTHONPATH": os.getcwd()}
    done = subprocess.run([sys.executable, RUN_PY], env=found_first, capture_output=True)
    assert (done.returncode, done.stderr) == (130, b"")


def test_lists(cli, tmp_path):
    listed = cli("datasets", "--data-dir", tmp_path).out
    assert "icd10 (present)" in listed and "rcv1 (not present)" in listed
    assert listed.count("Terms: ") == len(DATASETS)
    assert [line.split()[0] for line in cli("models").out.splitlines()] == list(MODELS)
    assert ["strategy", "flat"] in [line.split() for line in cli("models", "flat").out.splitlines()]
    assert cli("--version").out.startswith("graphhc 0.")
