"""The flat and local classifiers: a strategy and a learner."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, is_classifier

from graphhc.decoding import Decoder
from graphhc.errors import InputError
from graphhc.estimators.base import Examples
from graphhc.estimators.classical.base import BagOfWordsClassifier, check_counts, check_positive
from graphhc.estimators.classical.counting import Bags
from graphhc.estimators.classical.editing import (
    GONE,
    affected_parents,
    updated_counts,
    with_class,
    without_class,
)
from graphhc.estimators.classical.learners import LEARNERS, Custom, Learner, Neighbours
from graphhc.estimators.classical.sampling import resample
from graphhc.estimators.classical.strategies import BEAM, MODES, STRATEGIES, TOP, Strategy
from graphhc.estimators.examples import as_examples
from graphhc.estimators.registry import check_known
from graphhc.hierarchy import Hierarchy
from graphhc.labels import Label, Name, show
from graphhc.metrics.counts import micro_f1
from graphhc.metrics.minority import minority_columns

NEIGHBOR_CHOICES = (10, 1, 3, 5, 20, 50)
"""The values of k that ``knn`` tries on validation data. The first serves when there is none."""


@dataclass(kw_only=True, eq=False, repr=False)
class LocalClassifier(BagOfWordsClassifier):
    """Ordinary classifiers, arranged over the hierarchy. See also ``BagOfWordsClassifier``.

    Args:
        strategy: ``flat``: one classifier over the most specific labels. ``per-parent``: one among
            each parent's children. ``per-node``: one for each label against its siblings.
            ``per-level``: one for each depth.
        learner: ``naive-bayes``, ``rocchio``, ``knn``, ``svm``, ``maxent``, ``ridge``,
            ``pr-tfidf`` or a scikit-learn classifier; or a list of these by level from the top.
        features: How many terms each classifier keeps, by information gain; or a list by level.
            The last entry of a list also serves the levels below it.
        mode: ``one-of``: a classifier's labels compete. ``any-of``: each is judged alone.
            ``auto``: one-of wherever no training document has two of them.
        weighting: ``counts`` or ``tfidf``. ``auto``: counts for naive-bayes and pr-tfidf.
        beam: Top-down prediction follows this many labels at each level; 1 is greedy.
        C: The inverse penalty of svm (default 1, up to 3 for few documents) and maxent (100).
        alpha: The smoothing of naive-bayes (default 0.1) and the penalty of ridge (0.5).
        metric: ``cosine`` or ``euclidean``, for rocchio.
        neighbors: The k of knn. ``None`` chooses it on validation data.
        votes: ``cosine`` or ``plain``, for knn.
    """

    strategy: str = "per-parent"
    learner: Any = "svm"
    features: int | Sequence[int | None] | None = None
    mode: str = "auto"
    weighting: str = "auto"
    beam: int = BEAM
    C: float | None = None
    alpha: float | None = None
    metric: str = "cosine"
    neighbors: int | None = None
    votes: str = "cosine"

    def add_class(
        self, label: Any, X: Any, y: Any, parents: Iterable[Name] = (), ancestors: bool = True
    ) -> Self:
        """Add a label to a fitted top-down model, fitting only the classifiers above it.

        Args:
            label: A path or, in a hierarchy of names, a name under ``parents``.
            X, y: The training data, with examples of the new label.
            ancestors: ``False`` fits only the parent's classifier, which needs only the parent's
                documents. Those further up then do not learn the new label's words.
        """
        self._check_editable()
        hierarchy, label = with_class(self.hierarchy_, label, parents)
        examples = as_examples(self._read(X), y, hierarchy)
        if hierarchy.index[label] not in examples.targets.indices:
            raise InputError(f"no text has the new label {show(label)}")
        return self._edit(hierarchy, hierarchy, label, examples, ancestors)

    def remove_class(self, label: Any, X: Any, y: Any, ancestors: bool = True) -> Self:
        """Remove a label, with the labels that are only under it. See ``add_class``.

        ``X`` and ``y`` may still hold its examples: those with no other label are left out.
        """
        self._check_editable()
        old = self.hierarchy_
        hierarchy, label = without_class(old, label)
        texts, targets = as_examples(self._read(X), y, old)
        tips = old.most_specific(targets)[:, [old.index[x] for x in hierarchy.labels]]
        rows = np.flatnonzero((np.diff(tips.indptr) > 0) | (np.diff(targets.indptr) == 0))
        examples = Examples(texts, hierarchy.close(tips)).take(rows)
        return self._edit(hierarchy, old, label, examples, ancestors)

    def _check_editable(self) -> None:
        self._check_fitted()
        if not self.strategy_.top_down:
            raise InputError("only a per-parent or per-node model can add or remove a class")

    def _edit(
        self, new: Hierarchy, holder: Hierarchy, label: Label, examples: Examples, ancestors: bool
    ) -> Self:
        """Move to a new hierarchy, fitting the nodes above ``label``, which is in ``holder``."""
        moved = np.array([*(new.index.get(x, GONE) for x in self.classes_), TOP])  # by old column
        known, kept = np.zeros(len(new), np.int64), moved[:-1] != GONE
        known[moved[:-1][kept]] = self.label_counts_[kept]
        affected = affected_parents(new, holder, label, known, ancestors)
        counts = updated_counts(new, known, examples.targets, affected)
        nodes = {
            int(moved[key]): node._replace(always=moved[node.always], labels=moved[node.labels])
            for key, node in self.strategy_.nodes.items()
            if moved[key] not in (GONE, *affected)
        }
        if self.minority is not None:  # a removed label is no longer one
            named = minority_columns(self.hierarchy_, known, self.minority)
            self.minority = [new.labels[column] for column in moved[named] if column != GONE]
        self.balance_ = self._balance(new, counts, self.minority)
        bags = self._read_more(examples.texts, self.vocabulary_.has_pairs)
        bags, targets = resample(bags, examples.targets, self.balance_, self.seed_)
        strategy = replace(self.strategy_, hierarchy=new, nodes=nodes)
        self.strategy_: Strategy = strategy.fit(bags, targets, affected, self.verbose)
        ends = {*moved[self.decoder_.inner_ends].tolist()} - {GONE}
        ends |= {*Decoder.for_targets(new, examples.targets).inner_ends}
        self.decoder_ = replace(self.decoder_, hierarchy=new, inner_ends=sorted(ends))
        self.hierarchy_, self.label_counts_, self.held_out_ = new, counts, None
        self.hierarchy = None if self.hierarchy is None else new
        return self

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_known(self.strategy, STRATEGIES, "strategy")
        check_known(self.mode, MODES, "mode")
        check_known(self.weighting, ["auto", "counts", "tfidf"], "weighting")
        check_known(self.metric, ["cosine", "euclidean"], "metric")
        check_known(self.votes, ["cosine", "plain"], "votes")
        check_counts(beam=self.beam, neighbors=1 if self.neighbors is None else self.neighbors)
        check_positive(**{k: v for k, v in [("C", self.C), ("alpha", self.alpha)] if v is not None})
        for limit in _by_level(self.features):
            check_counts(features=1 if limit is None else limit)
        for learner in _by_level(self.learner):
            if not (isinstance(learner, BaseEstimator) and is_classifier(learner)):
                check_known(learner, LEARNERS, "learner")
        levels = max(len(_by_level(self.learner)), len(_by_level(self.features)))
        if self.strategy == "flat" and levels > 1:
            raise InputError("flat has one classifier, so learner and features cannot be lists")

    def _strategy(self) -> Strategy:
        settings = self.C, self.alpha, self.metric, self.neighbors_, self.votes, self.seed_
        learners: list[Learner] = [
            LEARNERS[x](*settings) if isinstance(x, str) else Custom(*settings, estimator=x)
            for x in _by_level(self.learner)
        ]
        features = _by_level(self.features)
        return Strategy(
            self.hierarchy_, self.strategy, learners, features, self.mode, self.weighting
        )

    def _learn(self, bags: Bags, targets: csr_array, again: bool = False) -> None:
        if not again:
            self.neighbors_ = self.neighbors or NEIGHBOR_CHOICES[0]
        self.strategy_ = self._strategy().fit(bags, targets, verbose=self.verbose)

    def _tune(self, bags: Bags, targets: csr_array) -> None:
        def with_k(k: int) -> Strategy:
            learners = [replace(learner, neighbors=k) for learner in self.strategy_.learners]
            return replace(self.strategy_, learners=learners)

        def score(k: int) -> float:
            scores = with_k(k).scores(bags, self.beam)
            decoder = Decoder.for_targets(self.hierarchy_, targets).tune(scores, targets)
            return micro_f1(targets, decoder.decode(scores).indicator)

        has_knn = any(isinstance(x, Neighbours) for x in self.strategy_.learners)
        if has_knn and self.neighbors is None:
            self.neighbors_ = max(NEIGHBOR_CHOICES, key=score)
            self.strategy_ = with_k(self.neighbors_)

    def _score_bags(self, bags: Bags) -> csr_array:
        return self.strategy_.scores(bags, self.beam)

    def _learnt(self) -> dict[str, Any]:
        return {"neighbors": self.neighbors_, "nodes": self.strategy_.state()}

    def _take_back(self, learnt: dict[str, Any]) -> None:
        self.neighbors_ = learnt["neighbors"]
        self.strategy_ = self._strategy().restore(learnt["nodes"])


def _by_level(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) and value else [value]
