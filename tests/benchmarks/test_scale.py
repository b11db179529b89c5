from benchmarks import scale
from benchmarks.synthetic import Shape


def test_a_small_size_is_learnt_and_its_times_are_set_against_the_base(monkeypatch):
    monkeypatch.setattr(scale, "_OTHER_TEXTS", 100)
    shape = Shape(documents=300, labels=40, flat=True)
    result = scale.measure(shape, {"max_siblings": 8, "batch_size": 32})
    assert result["P@1"] > 0.5 and vars(shape).items() <= result.items()
    slower = {**result, "epoch": 3 * result["epoch"]}
    _, _, base, labels = scale.table({"base": result, "labels": slower}).splitlines()
    assert "×" not in base and "(3.0×)" in labels
