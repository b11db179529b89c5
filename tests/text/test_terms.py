import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import TfidfVectorizer

from graphhc.text.terms import Terms
from graphhc.text.vocabulary import Vocabulary

CORPUS = [text.split() for text in ["kaffee mit milch", "milch mit tee tee", "", "tee", "kaffee"]]
WORDS = ["kaffee", "mit", "milch", "tee", "kaffeebohnen", "milchig", "x"]
DOCUMENTS = st.lists(st.lists(st.sampled_from(WORDS), max_size=6), min_size=1, max_size=4)


def fit(word_order=True):
    return Terms.fit(*Vocabulary.fit(CORPUS), word_order)


def features(terms, documents):
    return terms.features(terms.words.encode(documents))


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-12)


def test_words_are_scikit_learns_sublinear_tfidf():
    terms = fit()
    tfidf = TfidfVectorizer(analyzer=list, sublinear_tf=True, vocabulary=terms.words.words)
    found = features(terms, CORPUS).toarray()[:, : len(terms.words)]
    np.testing.assert_allclose(unit(found), tfidf.fit_transform(CORPUS).toarray(), atol=1e-6)


def test_pairs_are_the_tfidf_of_neighbours_and_of_a_text_s_ends():
    def pairs(words):
        return [f"{a} {b}" for a, b in zip(["^", *words], [*words, "^"], strict=True) if words]

    terms = fit()
    found = unit(features(terms, CORPUS).toarray()[:, -len(terms.pairs) :])
    expected = TfidfVectorizer(analyzer=pairs, sublinear_tf=True).fit_transform(CORPUS).toarray()
    assert found.shape == expected.shape
    np.testing.assert_allclose(found @ found.T, expected @ expected.T, atol=1e-6)


def test_order_counts_only_when_it_should():
    both = [["kaffee", "mit", "milch"], ["milch", "mit", "kaffee"]]
    for word_order in (True, False):
        one, other = features(fit(word_order), both).toarray()
        assert (one != other).any() == word_order


def test_an_unknown_compound_shares_letter_runs_with_its_part():
    terms = fit()
    compound, *known = terms.spell_out(features(terms, [["kaffeebohnen"], ["kaffee"], ["tee"]]))
    assert compound @ known[0] > 0 and compound @ known[1] == 0


@given(DOCUMENTS)
def test_folded_weights_give_the_scores_of_spelled_out_features(documents):
    terms = fit()
    x = features(terms, documents)
    weights = csr_array(np.random.default_rng(0).normal(size=(x.shape[1], 3)))
    expected = (terms.spell_out(x) @ weights).toarray()
    np.testing.assert_allclose((x @ terms.fold(weights)).toarray(), expected, atol=1e-5)


@given(DOCUMENTS)
def test_a_text_has_the_same_features_alone_and_after_restoring(documents):
    terms = fit()
    again = Terms.restore(terms.state(), terms.words)
    alone = np.vstack([features(again, [document]).toarray() for document in documents])
    np.testing.assert_allclose(features(terms, documents).toarray(), alone, atol=1e-6)
