"""The guide's functions for the toolkits that tests/clients does not install."""

from types import SimpleNamespace

import pytest
import torch
from torch import nn
from torch_support import randn
from torchaudio.functional import rnnt_loss

import wavetile as wt
from manual import documented

TRANSCRIPTS = [torch.tensor(x, dtype=torch.int32) for x in ([[1, 3], [2, 0]], [5, 3], [2, 1])]


@pytest.mark.parametrize("options", [{}, {"durations": [0, 1, 2], "sigma": 0.05}])
def test_nemo(options):
    joint = nn.Module()
    joint.project_encoder, joint.project_prednet = nn.Linear(6, 8), nn.Linear(7, 8)
    joint.joint_net = nn.Sequential(nn.ReLU(), nn.Dropout(0.2), nn.Linear(8, 9))
    joint.activation = "relu"
    encoded, decoded = randn(2, 6, 5), randn(2, 7, 3)
    joint.eval()
    sums = (
        joint.project_encoder(encoded.mT)[:, :, None] + joint.project_prednet(decoded.mT)[:, None]
    )
    expected = wt.rnnt_loss(joint.joint_net(sums), *TRANSCRIPTS, **options)
    for is_training in (False, True):
        loss = documented("nemo_loss")(
            joint.train(is_training), encoded, decoded, *TRANSCRIPTS, **options
        )
        assert torch.isclose(loss, expected) != is_training


def test_espnet():
    joint = SimpleNamespace(
        lin_enc=nn.Linear(6, 8), lin_dec=nn.Linear(7, 8), lin_out=nn.Linear(8, 5)
    )
    outputs = randn(2, 5, 6), randn(2, 3, 7)
    sums = joint.lin_enc(outputs[0])[:, :, None] + joint.lin_dec(outputs[1])[:, None]
    expected = rnnt_loss(joint.lin_out(sums.tanh()), *TRANSCRIPTS, 0)
    torch.testing.assert_close(documented("espnet_loss")(joint, *outputs, *TRANSCRIPTS), expected)


def test_icefalls_labels():
    found = [each.tolist() for each in documented("padded_labels")([[4, 5], [], [6]])]
    assert found == [[[4, 5], [0, 0], [6, 0]], [[0, 4, 5], [0, 0, 0], [0, 6, 0]], [2, 0, 1]]


@pytest.mark.parametrize(
    ("name", "shift", "at_zero"), [("swoosh_l", 4, -0.01685), ("swoosh_r", 1, 0)]
)
def test_icefalls_activations(name, shift, at_zero):
    x = torch.linspace(-100, 100, 201, requires_grad=True)
    y = documented(name)(x)
    assert y[100].item() == pytest.approx(at_zero, abs=1e-6)
    torch.testing.assert_close(torch.autograd.grad(y.sum(), x)[0], (x - shift).sigmoid() - 0.08)
