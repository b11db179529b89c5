import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch_geometric.data import Batch
from torch_geometric.loader import DataLoader

from graphhc import InputError
from graphhc.text import WordGraphs, edges
from graphhc.text.graphs import MASTER
from graphhc.text.lexicon import Lexicon
from graphhc.text.vocabulary import Vocabulary

DOCUMENTS = st.lists(st.lists(st.sampled_from("abcdxy"), max_size=9), min_size=1, max_size=5)
CORPUS = ["a b", "a b c", "c d", "d", "a b d", "c"]


@pytest.fixture(scope="module")
def fitted():
    """A lexicon that knows a to d, and its corpus."""
    return Lexicon.fit(CORPUS)


def naive(tokens, nodes, window, directed):
    """One document's ``[target, source]`` matrix. ``None`` among the nodes is the master."""
    matrix = np.zeros((len(nodes), len(nodes)))
    for i, source in enumerate(tokens):
        for j in range(i + 1, min(i + window, len(tokens))):
            matrix[nodes.index(tokens[j]), nodes.index(source)] += 1 / (j - i)
    if not directed:
        matrix = matrix + matrix.T
    if None in nodes:
        matrix[-1, :-1] = matrix[:-1, -1] = 1
    return matrix / matrix.sum(axis=1, keepdims=True).clip(1e-12)


def dense_pmi(documents, words):
    holds = np.array([[word in document for word in words] for document in documents], float)
    counts = holds.sum(axis=0)
    pmi = np.log((holds.T @ holds * len(documents) / np.outer(counts, counts)).clip(1))
    return pmi * (1 - np.eye(len(words)))


@given(DOCUMENTS, st.integers(2, 12), st.booleans(), st.booleans())
def test_graphs_equal_a_naive_dense_construction(fitted, documents, window, directed, master):
    lexicon, _ = fitted
    tokens = lexicon.encode(documents)
    graphs = WordGraphs(window, directed, master).use(*fitted).build(tokens)
    sources, targets = graphs.edge_index
    assert (graphs.batch[sources] == graphs.batch[targets]).all()
    assert (np.diff(targets) >= 0).all() and (np.diff(graphs.batch) >= 0).all()
    matrix = np.zeros((len(graphs.words),) * 2)
    matrix[targets, sources] = graphs.edge_weight
    for row, document in enumerate(documents):
        own = graphs.batch == row
        is_word = own & (graphs.words != MASTER)
        words = lexicon.vocabulary.spell(graphs.words[is_word], tokens)
        assert sorted(words) == sorted(set(document))
        assert graphs.counts[own].tolist() == [*map(document.count, words)] + [0] * master
        assert graphs.first[is_word].tolist() == [*map(document.index, words)]
        expected = naive(document, words + [None] * master, window, directed)
        np.testing.assert_allclose(matrix[own][:, own], expected, atol=1e-6)


def test_a_text_s_edges_are_listed_by_word(fitted):
    found = WordGraphs(window=3, master=False).use(*fitted).edges("New, b c")
    assert {(a, b): weight for a, b, weight in found} == pytest.approx(
        {("new", "b"): 1, ("b", "c"): 2 / 3, ("new", "c"): 1 / 3}
    )
    assert WordGraphs().use(*fitted).edges("a b") == [("a", "b", 0.5)]  # the master has the rest


@pytest.mark.parametrize("master", [True, False])
def test_a_batch_holds_each_text_s_own_graph(fitted, master):
    graphs, texts = WordGraphs(master=master).use(*fitted), ["a b a", "", "new 猫 c", "d", ""]
    batch = graphs.transform(texts)
    assert isinstance(batch, Batch) and batch.num_graphs == 5 and batch.validate()
    assert batch.x.shape == (6 + 5 * master, graphs.width_)
    assert batch.master.sum() == 5 * master
    torch.testing.assert_close(batch.x.norm(dim=1), (~batch.master).float())
    for row, text in enumerate(texts):
        torch.testing.assert_close(batch[row].to_dict(), graphs.transform([text])[0].to_dict())
    loader = DataLoader(batch.to_data_list(), batch_size=2)
    assert [part.num_graphs for part in loader] == [2, 2, 1]


def test_fit_transform_takes_a_generator_and_an_own_tokenizer():
    graphs = WordGraphs(tokenizer=lambda text: text.split("/"))
    batch = graphs.fit_transform(text for text in ["New York/is", "is"])
    assert batch.batch.tolist() == [0, 0, 0, 1, 1]
    assert graphs.lexicon_.vocabulary.words == ["New York", "is"]


def test_mistakes_are_named(fitted):
    with pytest.raises(InputError, match="not fitted"):
        WordGraphs().transform(["a"])
    with pytest.raises(InputError, match="list of texts"):
        WordGraphs().fit("a b")
    with pytest.raises(InputError, match="at least one text"):
        WordGraphs().use(*fitted).transform([])
    with pytest.raises(InputError, match="window must be at least 2"):
        WordGraphs(window=1).use(*fitted)


def test_one_long_text_costs_only_its_own_edges(fitted):
    long = [f"w{i}" for i in range(20_000)]
    tokens = fitted[0].encode([[*"abcdx"]] * 10_000 + [long])
    graphs = WordGraphs().use(*fitted).build(tokens)
    assert np.bincount(graphs.batch).tolist() == [6] * 10_000 + [20_001]
    assert len(graphs.edge_weight) == 10_000 * (4 + 2 * 5) + 19_999 + 2 * 20_000


@given(DOCUMENTS, st.sampled_from([2, 512]))
def test_associations_are_positive_pmi(documents, block):
    vocabulary, corpus = Vocabulary.fit(documents)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(edges, "_BLOCK", block)
        found = edges.associations(corpus, len(vocabulary)).toarray()
    if len(vocabulary):
        np.testing.assert_allclose(found, dense_pmi(documents, vocabulary.words), atol=1e-6)


def test_without_word_order_a_word_hears_from_its_partners_in_the_text(fitted):
    graphs = WordGraphs(master=False, word_order=False).use(*fitted)
    assert sorted(graphs.edges("d new b c a")) == [("a", "b", 1), ("b", "a", 1)]
    assert graphs.edges("a c d") == []


def test_without_word_order_shuffling_changes_nothing_and_neighbours_are_few():
    rng = np.random.default_rng(0)
    corpus = [rng.choice([f"w{i}" for i in range(40)], 12).tolist() for _ in range(60)]
    graphs = WordGraphs(master=False, word_order=False).fit(corpus)
    words = graphs.lexicon_.vocabulary.words
    one, other = (graphs.build(graphs.lexicon_.encode([w])) for w in (words, words[::-1]))
    for a, b in zip(one, other, strict=True):
        np.testing.assert_array_equal(a, b)
    pmi, (sources, targets) = dense_pmi(corpus, words), one.edge_index
    for word in range(40):
        strongest = np.sort(pmi[word])[-edges._NEIGHBOURS :]
        np.testing.assert_allclose(np.sort(pmi[word, sources[targets == word]]), strongest)
        weights = np.sort(one.edge_weight[targets == word])
        np.testing.assert_allclose(weights, strongest / strongest.sum(), rtol=1e-5)


def test_a_missing_text_and_a_missing_fit_are_named():
    with pytest.raises(InputError, match="row 2"):
        WordGraphs().fit(["cat", None])
    with pytest.raises(InputError, match="not fitted"):
        WordGraphs().edges("cat")
