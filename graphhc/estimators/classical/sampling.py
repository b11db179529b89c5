"""The sampling methods of ``imbalance``, on bags of words."""

import numpy as np
from scipy.sparse import csr_array

from graphhc.estimators.classical.counting import Bags
from graphhc.estimators.classical.matrices import unit_rows
from graphhc.training.imbalance import Balance, Partners


def resample(bags: Bags, targets: csr_array, balance: Balance, seed: int) -> tuple[Bags, csr_array]:
    """Draw the training rows. The vocabulary and its IDF stay those of the real documents.

    With ``smote``, each further copy of a row moves up to half way to another of its class.
    """
    if balance.method == "none":
        return bags, targets
    random = np.random.default_rng(seed)
    rows = np.sort(balance.draw(targets, random))
    drawn = Bags(bags.counts[rows], bags.idf)
    if balance.method == "smote":
        copies = np.flatnonzero(np.diff(rows, prepend=-1) == 0)
        classes = balance.classes(targets)[rows[copies]]
        others, steps = rows.copy(), np.zeros((len(rows), 1), np.float32)
        others[copies] = Partners(targets)(classes, random.random(len(copies)))
        steps[copies, 0] = random.random(len(copies)) / 2

        def mixed(matrix: csr_array) -> csr_array:
            return (matrix[rows] * (1 - steps)).tocsr() + (matrix[others] * steps).tocsr()

        drawn = Bags(mixed(bags.counts), bags.idf)
        drawn.tfidf = unit_rows(mixed(bags.tfidf))  # 1 + log has no meaning for part of a count
    return drawn, targets[rows]
