import gzip
import os
import subprocess
import sys

import numpy as np
import pytest

from graphhc import InputError
from graphhc.text.lexicon import Lexicon
from graphhc.text.vectors import WordVectors
from graphhc.text.vocabulary import Vocabulary

TABLE = {"cat": [1, 0, 2], "”": [0, 3, 0], "Paris": [4, 5, 6], "猫": [-1, 0.5, 0], "Cat": [7, 7, 7]}
GLOVE = "".join(f"{word} {' '.join(map(str, row))}\n" for word, row in TABLE.items()).encode()
HEADER = b"5 3\n"
BINARY = HEADER + b"".join(
    f"{word} ".encode() + np.array(row, "<f4").tobytes() + b"\n" for word, row in TABLE.items()
)
FILES = {
    "glove.6B.3d.txt": GLOVE,
    "word2vec.txt": HEADER + GLOVE,
    "fasttext.vec": (HEADER + GLOVE).replace(b"\n", b" \n"),
    "windows.txt": GLOVE.replace(b"\n", b"\r\n"),
    "no last newline.txt": GLOVE.rstrip(),
    "marked.txt": b"\xef\xbb\xbf" + GLOVE,
    "marked.vec": b"\xef\xbb\xbf" + HEADER + GLOVE,
    "empty lines.txt": b"\n" + GLOVE.replace(b"\n", b"\n\n"),
    "blank word.vec": b"6 3\n\x0c 9 9 9\n" + GLOVE,
    "tabs.txt": GLOVE.replace(b" ", b"\t"),
    "repeated.txt": GLOVE + b"cat 9 9 9\n",
    "repeated.bin": b"6" + BINARY[1:] + b"cat " + bytes(12),
    "words with spaces.txt": GLOVE + b". . . 9 9 9\nat name@domain.com 9 9 9\n",
    "glove.txt.gz": gzip.compress(GLOVE),
    "word2vec.bin": BINARY,
    "word2vec.bin.gz": gzip.compress(BINARY),
}


def named(source, documents, seed=0):
    return WordVectors.named(source, *Vocabulary.fit(documents), seed)


def cosines(vectors):
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return units @ units.T


@pytest.fixture
def glove(tmp_path):
    (tmp_path / "glove.txt").write_bytes(GLOVE)
    return tmp_path / "glove.txt"


@pytest.mark.parametrize("name", FILES)
def test_every_kind_of_file_gives_the_same_vectors(name, tmp_path):
    (tmp_path / name).write_bytes(FILES[name])
    vectors = WordVectors.read(tmp_path / name)(["cat", "”", "paris", "猫", "absent"])
    assert vectors.tolist() == [TABLE["cat"], TABLE["”"], TABLE["Paris"], TABLE["猫"], [0, 0, 0]]


def test_a_file_is_read_as_utf8_in_the_c_locale_and_its_coverage_is_reported(glove):
    script = (
        "import sys; from graphhc.text import WordGraphs; "
        r"WordGraphs(vectors=sys.argv[1]).fit([['\u201d', '\u732b', '\u732b', 'absent']])"
    )
    env = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    run = subprocess.run([sys.executable, "-c", script, glove], env=env, capture_output=True)
    assert run.returncode == 0
    assert b"has vectors for 2 of 3 words, 75.0% of the text" in run.stderr


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("empty.txt", b""),
        ("prose.txt", b"these are not vectors\n"),
        ("latin-1.txt", "café 1 2 3\n".encode("latin-1")),
        ("uneven.txt", b"cat 1 2 3\ndog 1 2\n"),
        ("one number.txt", b"cat 1 2 3\ndog 5\n"),
        ("too many.txt", b"cat 1 2 3\ndog .1 2 3 4\n"),
        ("cut.vec", b"6 3\n" + GLOVE),
        ("huge.bin", b"99999999999 300\n"),
        ("nan.txt", b"cat 1 2 3\ndog nan 2 3\n"),
        ("cut.bin", BINARY[:-9]),
        ("cut.txt.gz", gzip.compress(GLOVE)[:-12]),
        ("plain.txt.gz", GLOVE),
        ("binary.txt", BINARY),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named(name, content, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=name):
        named(tmp_path / name, [["cat"]])


def test_a_misspelt_source_and_a_file_of_other_words_are_refused(glove):
    with pytest.raises(InputError, match="'pretrained', 'word2vec' or a file"):
        named("word2vek", [["cat"]])
    with pytest.raises(InputError, match="a vector for none of the 2 words"):
        named(glove, [["chien", "chat"]])


def test_pretrained_vectors_know_meanings_and_every_word():
    vectors = WordVectors.pretrained()
    similar = cosines(vectors(["cat", "kitten", "mortgage"]))
    assert similar[0, 1] > similar[0, 2] + 0.2
    words = ["zxqvw", "猫", "बिल्ली", "cat"]
    assert vectors(words).any(axis=1).all()
    np.testing.assert_array_equal(vectors(words)[3:], vectors(["cat"]))
    np.testing.assert_array_equal(WordVectors(**vectors.state())(words), vectors(words))


def test_word2vec_puts_words_of_one_topic_together_and_repeats_by_seed():
    rng = np.random.default_rng(0)
    topics = [[f"{topic}{i}" for i in range(20)] for topic in "abcd"]
    documents = [rng.choice(topics[i % 4], 8).tolist() for i in range(400)]
    words = [word for topic in topics for word in topic]
    first, again, other = (named("word2vec", documents, seed)(words) for seed in (0, 0, 1))
    nearest = (cosines(first) - np.eye(80)).argmax(axis=1)
    assert (nearest // 20 == np.arange(80) // 20).all()
    assert (first == again).all() and (first != other).any()


def test_word2vec_of_empty_texts_gives_zeros():
    assert not named("word2vec", [[], []])(["cat"]).any()


def test_a_lexicon_gives_unit_vectors_or_zeros_and_survives_its_state(glove):
    with pytest.warns(UserWarning, match="2 of 3 words"):
        lexicon, _ = Lexicon.fit(["cat paris", "cat absent"], vectors=glove)
    words = ["cat", "猫", "absent"]
    vectors, salience = lexicon.embed(words)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), [1, 1, 0], atol=1e-6)
    assert (salience > 0).all()
    np.testing.assert_array_equal(Lexicon.restore(lexicon.state(), None).embed(words)[0], vectors)
