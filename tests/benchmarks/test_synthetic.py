import numpy as np

from benchmarks.synthetic import Generator, Shape


def test_a_corpus_has_its_shape_and_repeats_with_its_seed():
    shape = Shape(documents=2000, labels=22_000)
    generator = Generator(shape)
    corpus, hierarchy = generator.corpus(2000), generator.hierarchy()
    assert corpus == Generator(shape).corpus(2000) != generator.corpus(2000)
    assert (len(hierarchy), len(hierarchy.roots), hierarchy.depth.max()) == (22_000, 62, 8)
    assert {len(text.split()) for text in corpus.texts} == {13}
    assert abs(np.mean(list(map(len, corpus.labels))) - shape.answers) < 0.1
