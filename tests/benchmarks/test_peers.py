import json
from importlib.util import find_spec

import numpy as np
import pytest
from sklearn.metrics import f1_score

from benchmarks import peers
from benchmarks.measure import f1_scores
from benchmarks.systems import SYSTEMS, Split

TOPICS = {
    "cat kitten purr": [["Pet", "Cat"]],
    "dog puppy bark": [["Pet", "Dog"]],
    "stapler glue ruler": [["Misc"]],
}
DATA = Split([*TOPICS] * 30, [*TOPICS.values()] * 30)


def test_f1_is_scikit_learns_with_macro_over_the_true_labels():
    true, said = np.random.default_rng(0).random((2, 20, 5)) < 0.4
    true[:, 4] = False
    found = f1_scores(*([set(np.flatnonzero(row)) for row in side] for side in (true, said)))
    micro, macro = f1_score(true, said, average="micro"), f1_score(true, said, average=None)[:4]
    assert found == pytest.approx((100 * micro, 100 * macro.mean()))


@pytest.mark.parametrize("name", SYSTEMS)
def test_every_installed_system_learns(name, tmp_path):
    if not all(find_spec(module.partition(".")[0]) for module in SYSTEMS[name].imports):
        pytest.skip(f"{name} is not installed")
    system = SYSTEMS[name](0, 1, False, tmp_path)
    system.fit(DATA, DATA)
    said = system.predict([*TOPICS, ""]).toarray()[:3]
    assert (said == system.hierarchy.encode(list(TOPICS.values())).toarray()).all()


def test_results_are_kept_and_carried_on_from_and_a_missing_peer_is_named(
    folder, capsys, monkeypatch
):
    monkeypatch.setattr(peers.os, "environ", dict(peers.os.environ))
    kept = folder / "results.json"
    command = [str(folder), "--threads", "1", "--results", str(kept), "--systems"]
    assert peers.main([*command, "per-parent"]) == 0
    assert "|per-parent|defaults|1|100.0|100.0|" in capsys.readouterr().out.replace(" ", "")
    first = json.loads(kept.read_text())
    monkeypatch.setattr(SYSTEMS["HiClass"], "imports", ("no_such_library",))
    assert peers.main([*command, "per-parent,hiclass"]) == 1
    assert f"HiClass on {folder.name}: not installed" in capsys.readouterr().out
    assert json.loads(kept.read_text())[:1] == first


def test_a_missing_split_is_named_before_anything_runs(folder, capsys):
    (folder / "valid.jsonl").unlink()
    with pytest.raises(SystemExit):
        peers.main([str(folder)])
    assert "has no valid.jsonl.gz or valid.jsonl" in capsys.readouterr().err
