import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import mutual_info_score

from graphhc import InputError, create
from graphhc.estimators.classical.matrices import select
from graphhc.estimators.classical.selection import information_gain

TEXTS = ["The cats run", "the cat runs fast fast", "the cats sleep"]


def fitted(texts=TEXTS, **params):
    return create("flat", **params).fit(texts, list(range(len(texts))))


@given(st.lists(st.text("ab c", max_size=12).map("a {}".format), min_size=2, max_size=6))
def test_tfidf_agrees_with_scikit_learn(texts):
    model = fitted(texts, word_pairs=True)
    theirs = TfidfVectorizer(
        token_pattern=r"\w+",
        ngram_range=(1, 2),
        sublinear_tf=True,
        vocabulary=model.get_feature_names_out(),
    ).fit(texts)
    new = [*texts, "a zzz a b", ""]
    np.testing.assert_allclose(
        model.transform(new).toarray(), theirs.transform(new).toarray(), 1e-5
    )


@pytest.mark.parametrize(
    ("params", "terms"),
    [
        ({"min_documents": 2}, {"the", "cats"}),
        ({"min_documents": 2, "word_pairs": None}, {"the", "cats", "the cats"}),
        ({"min_count": 2}, {"the", "cats", "fast"}),
        ({"min_count": 2, "max_documents": 0.9}, {"cats", "fast"}),
        ({"min_count": 2, "stop_words": ["The", "fast"]}, {"cats"}),
        ({"stop_words": "english", "stemming": "english"}, {"cat", "run", "fast", "sleep"}),
    ],
)
def test_pruning_stop_words_and_stemming(params, terms):
    assert set(fitted(**{"word_pairs": False} | params).get_feature_names_out()) == terms


def test_pairs_are_left_out_of_long_texts_unless_tokens_are_characters():
    assert not fitted(["one two " * 40] * 2).vocabulary_.has_pairs
    assert "小 猫" in fitted(["小猫吃鱼" * 40] * 2).get_feature_names_out()


def test_no_word_left_is_an_error():
    with pytest.raises(InputError, match="no word left"):
        fitted(min_count=9)


@given(st.integers(0, 10**6))
def test_information_gain_is_mutual_information(seed):
    rng = np.random.default_rng(seed)
    x, classes, labels = (
        rng.random((20, 6)) < rng.random(6),
        rng.integers(3, size=20),
        rng.random((20, 4)) < rng.random(4),
    )
    one_of = information_gain(csr_array(x), csr_array(np.eye(3, dtype=int)[classes]), True)
    any_of = information_gain(csr_array(x), csr_array(labels.astype(int)), False)
    np.testing.assert_allclose(one_of, [mutual_info_score(t, classes) for t in x.T], atol=1e-9)
    summed = [sum(mutual_info_score(t, label) for label in labels.T) for t in x.T]
    np.testing.assert_allclose(any_of, summed, atol=1e-9)


@given(st.sets(st.integers(0, 7), min_size=1))
def test_select_is_column_indexing(columns):
    table, columns = np.arange(24).reshape(3, 8) % 3, np.array(sorted(columns))
    np.testing.assert_array_equal(select(csr_array(table), columns).toarray(), table[:, columns])
