import copy
import json
from itertools import pairwise

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphhc import Hierarchy, InputError

PETS = Hierarchy.from_edges([("Pet", "Cat"), ("Pet", "Dog")], nodes=["Misc"])
LADDER = [(f"{a}{i}", f"{b}{i + 1}") for i in range(40) for a in "ab" for b in "ab"]
BOW_TIE = [edge for i in range(1, 10_002) for edge in [(i, 0), (0, -i)]]
dags = st.lists(st.sets(st.integers(0, 9), min_size=2, max_size=2).map(sorted), min_size=1)
paths = st.lists(st.sampled_from(["a", "b", "x > y", 2, "2"]), min_size=1, max_size=4)


def marked(hierarchy, labels, **options):
    return [hierarchy.labels[i] for i in hierarchy.encode([labels], **options).indices]


@given(dags)
def test_matrices_agree_with_networkx(edges):
    hierarchy, graph = Hierarchy.from_edges(edges), nx.DiGraph(map(tuple, edges))
    for depth, level in enumerate(nx.topological_generations(graph)):
        for label in level:
            assert hierarchy.depth[hierarchy.index[label]] == depth
            assert set(marked(hierarchy, [label])) == nx.ancestors(graph, label) | {label}
    np.testing.assert_array_equal(
        hierarchy.children.toarray(), nx.to_numpy_array(graph, hierarchy.labels)
    )
    assert (hierarchy.edges[0] < hierarchy.edges[1]).all()
    assert hierarchy == Hierarchy.from_edges(edges[::-1]) == Hierarchy.from_networkx(graph)


@given(st.lists(st.lists(paths, min_size=1, max_size=3), min_size=1, max_size=5))
def test_round_trips(labels):
    hierarchy = Hierarchy.from_labels(labels)
    targets = hierarchy.encode(labels)
    for as_paths in (True, False):
        assert (hierarchy.encode(hierarchy.decode(targets, as_paths)) != targets).nnz == 0
    assert Hierarchy.from_dict(json.loads(json.dumps(hierarchy.to_dict()))) == hierarchy
    assert Hierarchy.from_networkx(hierarchy.to_networkx()) == copy.deepcopy(hierarchy)


def test_one_name_under_two_parents_is_two_paths_or_one_name():
    pairs = [["Men", "Shoes"], ["Women", "Shoes"]]
    forest, dag = Hierarchy.from_paths(pairs), Hierarchy.from_edges(pairs)
    assert len(forest) == 4
    assert marked(forest, [pairs[0]]) == [("Men",), ("Men", "Shoes")]
    assert marked(dag, ["Shoes"]) == ["Men", "Women", "Shoes"]
    assert dag.decode(dag.encode(["Shoes"]), paths=True) == [pairs]
    with pytest.raises(InputError, match="row 1: label 'Shoes' could be"):
        forest.encode(["Shoes"])


def test_every_way_to_write_a_label_gives_the_same_target():
    forms = [["Cat"], "Cat", ["Pet", "Cat"], [["Pet", "Cat"]], [["Pet"], ("Pet", "Cat")], {"Cat"}]
    forest = Hierarchy.from_paths([["Pet", "Cat"], ["Pet", "Dog"], ["Misc"]])
    for hierarchy in (PETS, forest):
        assert hierarchy.encode(forms).toarray().tolist() == [[0, 1, 1, 0]] * len(forms)


def test_names_keep_their_types_and_numbers_sort_by_value():
    flat = Hierarchy.from_labels([np.int64(10), 2, "01", np.str_("NA")])
    assert json.dumps(flat.labels) == '[2, 10, "01", "NA"]'


def test_texts_are_descriptions_or_names():
    hierarchy = Hierarchy.from_paths([["C", "C15"], ["big_cat"]], {"C15": "Performance"})
    assert hierarchy.texts == ["C", "big cat", "Performance"]
    assert Hierarchy.from_networkx(hierarchy.to_networkx()).texts == hierarchy.texts


def test_unknown_labels_can_be_left_out():
    assert marked(PETS, [["Pet", "Cod"], "z"], strict=False) == ["Pet"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Hierarchy.from_edges([("A", "B"), ("B", "A")]), "cycle: (A > B > A|B > A > B)"),
        (lambda: Hierarchy.from_edges([("A", "A")]), "cycle: A > A"),
        (lambda: Hierarchy.from_edges(["AB"]), "an edge is a pair"),
        (lambda: Hierarchy.from_edges(pairwise(range(5000))), "more than 100 levels"),
        (lambda: Hierarchy.from_paths([["a"] * 100_000]), "more than 100 levels"),
        (lambda: Hierarchy.from_edges(LADDER).written(81, True), "more than 10,000 paths"),
        (lambda: Hierarchy.from_edges(BOW_TIE).ancestors, "more than 100,000,000 ancestors"),
        (lambda: Hierarchy.from_labels([[], []]), "no labels"),
        (lambda: Hierarchy.from_networkx(nx.path_graph(2)), "must be directed"),
        (lambda: PETS.encode(["Cat", "Dgo"]), "row 2: label 'Dgo' .* nearest is 'Dog'"),
        (lambda: PETS.encode([[["Misc", "Cat"]]]), "does not have 'Cat' under 'Misc'"),
        (lambda: PETS.encode(["Cat", float("nan")]), "row 2: .* not nan"),
        (lambda: PETS.encode([[["Pet", ""]]]), "row 1: .*non-empty"),
        (lambda: PETS.encode(np.eye(3)), "4 columns"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
