import csv
import io
import json
import shutil
from itertools import count, islice
from pathlib import Path

import pytest

from graphhc import InputError, create, load, storage
from graphhc.data import Record
from graphhc.estimators.examples import CHUNK_TEXTS
from graphhc.experiments.applying import best_answers, predictions


def rows(text):
    return [json.loads(line) for line in text.splitlines()]


@pytest.fixture
def stdin(monkeypatch):
    return lambda text: monkeypatch.setattr(
        "sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode()))
    )


def test_predict_answers_each_line_in_order(cli, trained, stdin):
    stdin("kitten purr\n\nrye loaf\n")
    found = rows(cli("predict", trained, "-").out)
    assert [row["text"] for row in found] == ["kitten purr", "", "rye loaf"]
    assert [found[0]["labels"], found[2]["labels"]] == [[["Pet", "Cat"]], [["Food", "Bread"]]]
    assert all(len(row["scores"]) == len(row["labels"]) for row in found)


@pytest.mark.parametrize("name", ["said.jsonl", "said.csv", "said.tsv.gz"])
def test_predictions_read_back_as_input(cli, trained, name):
    assert cli("predict", trained, "test.jsonl", "--out", name).out == ""
    assert json.loads(cli("evaluate", trained, name, "--json").out)["micro_f1"] == 1


def test_predict_keeps_ids_and_defuses_formulas(cli, trained):
    Path("new.csv").write_text("sku,text\n007,=puppy bark\n")
    out = cli("predict", trained, "new.csv", "--id-column", "sku", "--out-format", "csv").out
    [row] = csv.DictReader(io.StringIO(out))
    assert (row["id"], row["text"], row["labels"]) == ("007", "'=puppy bark", "Pet > Dog")


def test_predict_does_not_replace_its_input(refused, trained):
    assert "is the input" in refused("predict", trained, "test.jsonl", "--out", "./test.jsonl")


def test_predict_reads_one_batch_ahead_at_most(trained):
    numbers = count()
    endless = (Record("kitten", [], number) for number in numbers)
    first = list(islice(predictions(load(trained), endless), 2))
    assert [record.id for record, _, _ in first] == [0, 1]
    assert next(numbers) == CHUNK_TEXTS


def test_top_k_gives_alternatives_rather_than_ancestors(cli, trained, stdin):
    stdin("kitten purr\n")
    [row] = rows(cli("predict", trained, "--top-k", "2").out)
    model = load(trained)
    scores = zip(model.predict_proba(["kitten purr"]).toarray()[0], model.classes_, strict=True)
    best = sorted((x for x in scores if len(x[1]) == 2), reverse=True)[:2]
    assert row["labels"] == [list(path) for _, path in best]
    assert row["scores"] == pytest.approx([score for score, _ in best], abs=1e-4)


def test_top_k_can_end_at_an_inner_label():
    labels = [[["Pet"]], [["Pet", "Cat"]], [["Food", "Fruit"]]] * 3
    model = create("per-parent").fit(["animal", "kitten", "plum"] * 3, labels)
    answers = best_answers(model, ["animal", "kitten"], 1)
    assert [[label for label, _ in answer] for answer in answers] == labels[:2]


def test_evaluate_repeats_the_runs_scores_in_any_batch_size(cli, trained, monkeypatch):
    monkeypatch.setattr("graphhc.estimators.examples.CHUNK_TEXTS", 3)
    found = json.loads(cli("evaluate", trained, "test.jsonl", "--json").out)
    saved = json.loads((trained / "metrics.json").read_text())
    for key in ("documents", "micro_f1", "macro_f1", "nDCG@3", "violation_rate"):
        assert found[key] == pytest.approx(saved[key])


def test_evaluate_counts_an_unseen_label_as_a_miss(cli, trained):
    Path("new.csv").write_text("text,labels\nkitten purr,Pet > Lynx\n")
    assert json.loads(cli("evaluate", trained, "new.csv", "--json").out)["micro_f1"] == 0.5


def test_evaluate_says_which_labels_a_macro_f1_is_over(cli, trained):
    Path("new.csv").write_text("text,labels\nkitten purr,Pet > Cat\n")
    lines = cli("evaluate", trained, "new.csv").out.splitlines()
    present, every = (line for line in lines if line.lstrip().startswith("Macro-F1"))
    assert "100.0" in present and "(all labels)" in every and "100.0" not in every


def test_evaluate_refuses_a_file_with_no_labels(refused, trained):
    Path("plain.txt").write_text("kitten purr\n")
    line = refused("evaluate", trained, "plain.txt")
    assert "plain.txt" in line and "expected" in line


def test_evaluate_writes_the_confusions_at_each_parent(cli, refused, trained):
    Path("new.csv").write_text("text,labels\nkitten purr,Pet > Dog\n")
    cli("evaluate", trained, "new.csv", "--out", "scores")
    assert list(csv.reader(Path("scores/confusions.csv").read_text().splitlines())) == [
        ["parent", "true", "predicted", "count"],
        ["", "Pet", "Pet", "1"],
        ["Pet", "Pet > Dog", "Pet > Cat", "1"],
    ]
    assert "--overwrite" in refused("evaluate", trained, "new.csv", "--out", "scores")
    assert "run folder" in refused("evaluate", trained, "new.csv", "--out", trained, "--overwrite")


def test_set_changes_the_decoding(cli, refused, trained):
    assert "beam must be a whole" in refused("predict", trained, "test.jsonl", "--set", "beam=wide")
    found = json.loads(cli("evaluate", trained, "test.jsonl", "--json", "--set", "top_k=1").out)
    assert found["decoding"] == {"rule": "top-k", "top_k": 1}
    assert found["levels"][1]["micro_f1"] == 0


@pytest.mark.parametrize("folder", ["run", "run/model", "copy"])
def test_a_short_text_model_reads_only_the_first_words(cli, stdin, folder):
    cli("train", "train.jsonl", "--model", "flat", "--max-words", "2", "--out", "run")
    shutil.copytree("run/model", "copy")
    text = "kitten purr rye loaf crust bagel"
    stdin(text)
    result = cli("predict", folder)
    assert [(row["text"], row["labels"]) for row in rows(result.out)] == [(text, [["Pet", "Cat"]])]
    assert "first 2 words" in result.err
    assert load(folder).predict_labels([text]) == [[["Pet", "Cat"]]]


def test_a_model_that_does_not_record_its_cut_takes_that_of_its_run(cli):
    cli("train", "train.jsonl", "--model", "flat", "--max-words", "2", "--out", "run")
    meta, arrays = storage.load("run/model")
    del meta["max_words"]
    for folder in ("run/model", "run/other", "model"):
        storage.save(folder, meta, arrays)
    Path("settings.json").write_text('{"max_words": 7}')  # another program's
    cuts = [load(folder).max_words_ for folder in ("run", "run/model", "run/other", "model")]
    assert cuts == [2, 2, None, None]
    Path("run/settings.json").write_text("{")
    with pytest.raises(InputError, match=r"settings\.json: missing or damaged"):
        load("run")


def test_a_model_fitted_again_reads_whole_texts_even_in_its_old_run(cli):
    cli("train", "train.jsonl", "--model", "flat", "--max-words", "2", "--out", "run")
    load("run").fit(["a b cat", "a b dog"], [[["Pet", "Cat"]], [["Pet", "Dog"]]]).save("run/model")
    assert load("run").predict_labels(["a b cat", "a b dog"]) == [
        [["Pet", x]] for x in ("Cat", "Dog")
    ]


def test_explain_names_the_words_and_passes_no_escape_codes(cli, trained, stdin):
    out = cli("explain", trained, "a kitten \x1b[2J", "--top", "1").out
    assert "\x1b" not in out
    assert out.splitlines()[-1].split()[1:5] == ["Pet", ">", "Cat", "kitten"]
    stdin("rye\n\nplum\n")
    out = cli("explain", trained).out
    assert out.index("Food > Bread") < out.index("Food > Fruit")
