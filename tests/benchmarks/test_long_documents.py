from benchmarks import long_documents
from graphhc.experiments.config import Config


def test_a_model_gets_its_scores_times_and_memory(folder):
    job = folder, folder / "model"
    result = long_documents.fit(*job, Config(), "per-parent") | long_documents.score(*job)
    assert result["micro_f1"] == 1 and min(result.values()) > 0
