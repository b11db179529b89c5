import pytest
import torch
from torch.testing import assert_close
from torch_geometric.data import Batch, Data

from graphhc.nn import LabelGCN

FORK = torch.tensor([[0, 0], [1, 2]])
DAG = torch.tensor([[2, 0, 1, 0, 3], [3, 2, 2, 3, 4]])
FLAT = torch.zeros(2, 0, dtype=torch.long)


def dense(gcn, x, edges):
    links = torch.zeros(len(x), len(x)).double()
    links[edges[0], edges[1]] = 1
    down, up = (m / m.sum(dim=1, keepdim=True).clamp(min=1) for m in (links.T, links))
    for layer in gcn.layers:
        parents, children = down @ x, up @ x
        hidden = parents @ layer.from_parents.weight.T + children @ layer.from_children.weight.T
        x = x + parents * layer.parent_gate + children * layer.child_gate
        x = x + hidden.relu() @ layer.out
    return x


@pytest.mark.parametrize("edges", [FORK, DAG, FLAT], ids=["two children", "dag", "flat"])
@pytest.mark.parametrize("layers", [0, 1, 2])
def test_messages_up_and_down_equal_the_dense_equation(scrambled, edges, layers):
    gcn, x = scrambled(LabelGCN(4, layers, rank=3)), torch.randn(6, 4).double().requires_grad_()
    found, expected = gcn(x, edges), dense(gcn, x, edges)
    assert_close(found, expected, atol=1e-5, rtol=1e-5)
    gradients = (torch.autograd.grad(y.square().sum(), x) for y in (found, expected))
    assert_close(*gradients, atol=1e-5, rtol=1e-5)


@pytest.mark.parametrize(("layers", "seen"), [(1, [1, 1, 0]), (2, [1, 1, 1])])
def test_a_sibling_is_heard_only_by_way_of_the_parent(scrambled, layers, seen):
    x = torch.randn(3, 4).double().requires_grad_()
    scrambled(LabelGCN(4, layers))(x, FORK)[1].sum().backward()
    assert x.grad.any(dim=1).tolist() == seen


def test_the_two_directions_differ(scrambled):
    gcn, x = scrambled(LabelGCN(4)), torch.randn(3, 4).double()
    assert not torch.allclose(gcn(x, FORK), gcn(x, FORK.flip(0)))


def test_a_batch_of_hierarchies_is_each_one_alone(scrambled):
    gcn = scrambled(LabelGCN(4, 2))
    graphs = [Data(torch.randn(5, 4).double(), edges) for edges in (FORK, FLAT, DAG)]
    batch = Batch.from_data_list(graphs)
    alone = torch.cat([gcn(data.x, data.edge_index) for data in graphs])
    assert_close(gcn(batch.x, batch.edge_index), alone)
