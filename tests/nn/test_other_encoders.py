"""The encoders that graphhc is compared with, against dense calculations on one text."""

import pytest
import torch
from torch.nn import functional as F
from torch.testing import assert_close

from graphhc.nn import BiLSTMEncoder, CNNEncoder, GraphCNNEncoder, MPADSentenceEncoder, Sequences
from graphhc.nn.graph_encoder import GraphInput
from graphhc.nn.layers import WORD_SCALE

LENGTHS = [5, 0, 1, 8, 0]


def texts():
    batch = torch.repeat_interleave(torch.tensor(LENGTHS))
    inputs = Sequences(torch.randn(6, 3).double(), torch.randint(6, batch.shape), batch, 5)
    return inputs, (WORD_SCALE * inputs.x[inputs.words]).split(LENGTHS)


@pytest.mark.parametrize("pools", [1, 2])
def test_cnn_is_a_convolution_and_a_maximum_over_each_stretch(scrambled, pools):
    encoder = scrambled(CNNEncoder(3, 4, pools=pools))
    inputs, alone = texts()
    for vector, x in zip(encoder(inputs).vectors, alone, strict=True):
        expected = torch.zeros(pools, 12).double()
        if len(x):
            maps = [
                F.conv1d(F.pad(x.T, (1, k - 2)), f.weight.view(4, k, 3).transpose(1, 2), f.bias)
                for k, f in zip((2, 3, 4), encoder.filters, strict=True)
            ]
            for row, stretch in enumerate(torch.cat(maps).relu().chunk(pools, dim=1)):
                expected[row] = stretch.amax(1)
        assert_close(vector, expected.flatten())


def test_bilstm_equals_torchs_own_on_each_text(scrambled):
    encoder, whole = (
        scrambled(BiLSTMEncoder(3, 4)),
        torch.nn.LSTM(3, 4, bidirectional=True).double(),
    )
    back = {f"{key}_reverse": value for key, value in encoder.rnn.back.state_dict().items()}
    whole.load_state_dict(encoder.rnn.onward.state_dict() | back)
    inputs, alone = texts()
    found = encoder(inputs)
    assert_close(found.states, torch.cat([whole(x)[0] for x in alone if len(x)]))
    assert_close(found.vectors[3], whole(alone[3])[0].amax(0))
    assert not found.vectors[[1, 4]].any()


@pytest.mark.parametrize(
    ("join", "adjacency"),
    [
        ("clique", [[0, 0.5, 0.5, 0], [0.5, 0, 0.5, 0], [0.5, 0.5, 0, 0], [0, 0, 0, 0]]),
        ("path", [[0, 0, 0, 0], [1.0, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0, 0]]),
    ],
)
def test_sentences_hear_only_from_their_own_document(join, adjacency):
    x = torch.randn(4, 3)
    found = MPADSentenceEncoder(3, join=join).messages(x, torch.tensor([0, 0, 0, 1]))
    assert_close(found, torch.tensor(adjacency) @ x)


def test_graph_cnn_convolves_keeps_the_better_half_and_convolves_again(scrambled):
    encoder = scrambled(GraphCNNEncoder(3, 4))
    x, adjacency, nodes = torch.randn(5, 3).double(), torch.rand(5, 5).double(), torch.arange(5)
    edges = adjacency.nonzero().T.flip(0)
    graph = GraphInput(
        x, x[:, 0], nodes, nodes + 1, nodes, nodes * 0, edges, adjacency.flatten(), 1
    )
    first, second = encoder.convolutions
    x = first(WORD_SCALE * torch.cat([x, adjacency @ x], dim=1)).relu()
    gate = encoder.gates[0](x)
    kept = gate[:, 0].topk(3).indices
    y = (2 * gate.sigmoid() * x)[kept]
    y = second(torch.cat([y, adjacency[kept][:, kept] @ y], dim=1)).relu()
    assert_close(encoder(graph).vectors[0], torch.cat([x.amax(0), y.amax(0)]))
