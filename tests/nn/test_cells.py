import torch
from torch import nn

from graphhc.nn.cells import GRUCell, Tanh


def test_the_cells_equal_torch_s_in_value_and_gradient():
    ours, theirs = GRUCell(5, 3), nn.GRUCell(5, 3)
    theirs.load_state_dict(ours.state_dict())
    x, h = torch.randn(7, 5, requires_grad=True), torch.randn(7, 3, requires_grad=True)
    a, b = Tanh()(ours(x, h)), theirs(x, h).tanh()
    torch.testing.assert_close(a, b)
    torch.testing.assert_close(
        torch.autograd.grad(a.sum(), [x, h, *ours.parameters()]),
        torch.autograd.grad(b.sum(), [x, h, *theirs.parameters()]),
    )
