"""The remedies that act inside a training step, against small calculations."""

import numpy as np
import torch

from graphhc.nn.graph_encoder import Encoded
from graphhc.training.remedies import Gan, LearnedCost, LogitAdjustment, Smote
from tests.training.test_imbalance import flat, plan


def test_logit_adjustment_subtracts_the_log_gain():
    remedy = LogitAdjustment(plan(flat([2, 20, 50]), "logit-adjustment")[0])
    logits, _ = remedy.logits(torch.ones(1, 2), torch.zeros(1, 2), np.array([0, 2]))
    np.testing.assert_allclose(logits, [[1 - np.log(10), 1]], rtol=1e-6)


def test_costs_are_among_siblings_and_rise_where_the_label_is_confused():
    labels = [[["a", x]] for x in flat([2, 20, 50])] + [[["b", x]] for x in flat([30, 40])]
    balance, targets, _ = plan(labels, "learned-cost")
    remedy = LearnedCost.among_siblings(
        balance, targets.sum(axis=0), np.array([0, 0, 1, 1, 1, 2, 2])
    )
    assert remedy.rare.tolist() == [2] and remedy.rivals.tolist() == [[4, 3]]
    true = torch.tensor(targets[[0, 5]].toarray()).float()
    logits = torch.tensor([[0, 0, 0, 3, -3, 0, 0.0]] * 2, requires_grad=True)
    optimizer = torch.optim.SGD(remedy.parameters(), 0.5)
    for _ in range(20):
        optimizer.zero_grad()
        shifted, loss = remedy.logits(logits, true, np.arange(7))
        loss.backward()
        optimizer.step()
    assert logits.grad is None
    shifts = (shifted - logits).detach().numpy()
    costs = np.log(10) * (1 + 1 / (1 + np.exp([-3, 3])))
    np.testing.assert_allclose(shifts[0, 3:5] - shifts[0, 2], costs, rtol=1e-4)
    assert not shifts[1].any() and not shifts[0, [0, 1, 5, 6]].any()


def synthesis(kind, vectors, labels):
    torch.manual_seed(0)
    balance, targets, _ = plan(labels, "smote")
    remedy = kind(balance, lambda rows: vectors[rows], targets)

    def run(rows):
        documents, loss = remedy.documents(Encoded(None, None, None, vectors[rows]), targets[rows])
        return documents.vectors, loss

    return remedy, run


def test_smote_stays_between_two_documents_of_the_class_and_leaves_the_rest():
    vectors = torch.cat([torch.eye(2), torch.full((40, 2), 7.0)])
    _, run = synthesis(Smote, vectors, flat([2, 40]))
    made, _ = run(np.array([0] * 200 + [2, 3]))
    assert (made[200:] == 7).all()
    np.testing.assert_allclose(made[:200].sum(1), 1, rtol=1e-6)
    assert 0.5 <= made[:200, 0].min() < 0.55 and len(made[:200, 0].unique()) > 50


def test_the_gan_learns_to_make_vectors_of_the_class_that_it_is_given():
    labels, centres = flat([8, 8, 200]), 4 * torch.eye(3)
    vectors = centres[labels] + torch.randn(216, 3, generator=torch.Generator().manual_seed(0)) / 2
    remedy, run = synthesis(Gan, vectors, labels)
    remedy.centres.weight.data[:] = 2  # so that nothing comes from a good start
    remedy.centres.sparse = remedy.verdicts.sparse = False
    optimizer, rows = torch.optim.Adam(remedy.parameters(), 0.01), np.arange(24)
    for _ in range(200):
        optimizer.zero_grad()
        made, loss = run(rows)
        loss.backward()
        optimizer.step()
    assert made.equal(torch.cat([made[:16], vectors[16:24]])) and not made.requires_grad
    for label in (0, 1):
        made = remedy.generate(torch.full((100,), label), vectors[:24].square().mean().sqrt())
        assert (made.mean(0) - centres[label]).norm() < 1.5 and made.std(0).max() > 0.05
