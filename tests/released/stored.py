"""`write FORMAT` stores programs, modules and a command's files in this folder, with their results.

`read FORMAT`, in a later release, checks that each opens and gives the same.
"""

import sys
from pathlib import Path

import numpy as np
import torch

import wavetile as wt
from wavetile._cli import main
from wavetile.compat.optimized_transducer import TransducerLoss

ACTION, FORMAT = sys.argv[1], int(sys.argv[2])
# Format 1 could not be scripted, and the newest PyTorch has no TorchScript.
HAS_TORCHSCRIPT = FORMAT >= 2 and hasattr(torch.jit, "script")
TDT = {"durations": [0, 1], "sigma": 0.05}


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


class NewInFormat2(torch.nn.Module):
    def forward(self, encoder_out, predictor_out, weight, bias, targets, *lengths):
        sums = encoder_out[:, :, None] + predictor_out[:, None]
        logits = wt.matmul(sums, weight.T, bias, activation="gelu")
        joiner = encoder_out, predictor_out, weight, bias, targets % 5, *lengths
        lattice = logits[..., :3], [(1, 0), (0, 1), (2, 1)], *lengths
        loss = wt.rnnt_loss(logits, targets % 5, *lengths, **TDT) + wt.lattice_loss(*lattice)
        for activation in ("tanh", "relu", "leaky_relu", "sigmoid", "gelu", "silu", None):
            loss = loss + wt.joint_rnnt_loss(*joiner, activation=activation, dropout=0.2, seed=7)
        halves = sums.detach().half(), weight.detach().half().T
        return (
            loss + wt.joint_rnnt_loss(*joiner, backend="torch", **TDT),
            wt.matmul(*halves, activation="silu", out_dtype=torch.float16),
            *wt.rnnt_align(logits.detach(), targets % 5, *lengths, **TDT),
            *wt.lattice_loss_and_grad(*lattice),
        )


def inputs():
    torch.manual_seed(0)
    floats = [torch.randn(shape, requires_grad=True) for shape in ((2, 6, 5), (2, 4, 5), (7, 5), 7)]
    return *floats, torch.randint(1, 6, (2, 3)), torch.tensor([6, 4]), torch.tensor([3, 1])


def write():
    programs = {"every": torch.export.export(EveryOperator(), inputs())}
    modules = {"loss": wt.nn.RNNTLoss(0, reduction="none", delay_penalty=0.1)}
    if FORMAT >= 2:
        programs["new"] = torch.export.export(NewInFormat2(), inputs())
        # This one calls the forward operators, as a compiler's graph does.
        programs["lowered"] = programs["new"].run_decompositions()
        modules["tdt"] = wt.nn.RNNTLoss(0, durations=[1], sigma=0.05)
    else:
        # It is the reason why that operator is still registered.
        assert "wavetile.joint_backward" in str(programs["every"])
    for name, program in programs.items():
        torch.export.save(program, f"{name}.pt2")
    for name, module in modules.items():
        torch.save(module, f"{name}.pickle")
        if HAS_TORCHSCRIPT:
            torch.jit.script(module).save(f"{name}.script")
    torch.save(TransducerLoss(0), "packed.pt")
    names = "logits", "targets", "logit_lengths", "target_lengths"
    np.savez("in.npz", **dict(zip(names, (torch.randn(2, 6, 4, 7), *inputs()[4:]), strict=True)))
    torch.save((wt.__file__, results()), "results.pt")


def results():
    found = {}
    for path in Path().glob("*.pt2"):
        tensors = inputs()
        outputs = torch.export.load(path).module()(*tensors)
        found[path.name] = outputs, torch.autograd.grad(outputs[0], tensors[:4])
    logits, indices = torch.from_numpy(np.load("in.npz")["logits"]), inputs()[4:]
    for path in Path().glob("*.pickle"):
        found[path.name] = torch.load(path, weights_only=False)(logits, *indices)
    for path in Path().glob("*.script"):
        found[path.name] = torch.jit.load(path)(logits, *indices)
    packed = logits.flatten(0, 2)[: 6 * 4 + 4 * 2]
    found["packed.pt"] = torch.load("packed.pt", weights_only=False)(packed, *indices, False)
    assert main(["run", "rnnt_loss_and_grad", "in.npz", "out.npz", "--blank", "0"]) == 0
    found["out.npz"] = {name: torch.from_numpy(x) for name, x in np.load("out.npz").items()}
    return found


if ACTION == "write":
    write()
else:
    writer, expected = torch.load("results.pt")
    assert Path(writer).resolve() != Path(wt.__file__).resolve()
    torch.testing.assert_close(results(), expected)
    print(f"Format {FORMAT}, PyTorch {torch.__version__}: {', '.join(sorted(expected))} all agree.")
