"""Made-up texts that any model can tell apart."""

import numpy as np


def corpus(topics, copies=12, seed=0):
    """Return texts and labels: each topic's words and one filler, shuffled, so many times."""
    rng = np.random.default_rng(seed)
    rows = [(words.split(), labels) for _ in range(copies) for words, labels in topics.items()]
    fillers = ["the", "new", "red", "big", "nice"]
    texts = [" ".join(rng.permutation([*words, rng.choice(fillers)])) for words, _ in rows]
    return texts, [labels for _, labels in rows]
