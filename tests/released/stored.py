"""`write` stores a program, a module and a command's files in this folder, with their results.

`read`, in a later release, checks that each opens and gives the same.
"""

import sys
from pathlib import Path

import numpy as np
import torch

import wavetile as wt
from wavetile._cli import main


class EveryOperator(torch.nn.Module):
    def forward(self, encoder_out, predictor_out, weight, bias, *indices):
        hidden = wt.sigmoid_(encoder_out[:, :, None] + predictor_out[:, None])
        logits = wt.matmul(hidden, weight.T, bias, activation="leaky_relu", alpha=0.1)
        factors = encoder_out, predictor_out, weight, bias
        loss = wt.rnnt_loss(logits, *indices, 0, 0.5, fastemit_lambda=0.1)
        loss = loss + wt.joint_rnnt_loss(*factors, *indices, activation="relu", delay_penalty=0.1)
        plain, copy = logits.detach(), logits.detach().clone()
        return (
            loss,
            wt.asin_grad(plain.tanh() / 2, plain),
            wt.asin_grad(plain.tanh() / 2, plain, out=torch.empty_like(plain)),
            wt.matmul(hidden.detach(), weight.detach().T, out=torch.empty_like(plain)),
            *wt.rnnt_align(plain, *indices, one_sym_per_frame=True),
            *wt.rnnt_loss_and_grad(plain, *indices, backend="ascend-sim"),
            *wt.rnnt_loss_and_grad(copy, *indices, out=copy),
            *wt.joint_rnnt_loss_and_grad(*factors, *indices)[1],
        )


def inputs():
    torch.manual_seed(0)
    floats = [torch.randn(shape, requires_grad=True) for shape in ((2, 6, 5), (2, 4, 5), (7, 5), 7)]
    return *floats, torch.randint(1, 6, (2, 3)), torch.tensor([6, 4]), torch.tensor([3, 1])


def results():
    tensors = inputs()
    criterion = torch.load("module.pt", weights_only=False)
    wt.sigmoid_(torch.zeros(1))  # Registers the operators.
    outputs = torch.export.load("program.pt2").module()(*tensors)
    assert main(["run", "rnnt_loss_and_grad", "in.npz", "out.npz", "--blank", "0"]) == 0
    logits = torch.from_numpy(np.load("in.npz")["logits"])
    return (
        outputs,
        torch.autograd.grad(outputs[0], tensors[:4]),
        criterion(logits, *tensors[4:]),
        {name: torch.from_numpy(array) for name, array in np.load("out.npz").items()},
    )


if sys.argv[1] == "write":
    torch.export.save(torch.export.export(EveryOperator(), inputs()), "program.pt2")
    torch.save(wt.nn.RNNTLoss(0, reduction="none", delay_penalty=0.1), "module.pt")
    names = "logits", "targets", "logit_lengths", "target_lengths"
    np.savez("in.npz", **dict(zip(names, (torch.randn(2, 6, 4, 7), *inputs()[4:]), strict=True)))
    torch.save((wt.__file__, results()), "results.pt")
else:
    writer, expected = torch.load("results.pt")
    assert Path(writer).resolve() != Path(wt.__file__).resolve()
    torch.testing.assert_close(results(), expected)
    print("What the first release stored opens, and gives its results.")
