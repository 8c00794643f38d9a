"""`compat.install`, and the stand-ins that have no tests of their own."""

import textwrap
from typing import Union

import pytest
import torch
from torch_support import utterances
from torchaudio.functional import rnnt_loss

import wavetile as wt
from support import run, run_python
from wavetile.compat import k2, warp_rnnt, warprnnt_pytorch

NAMES = "k2", "fast_rnnt", "warp_rnnt", "warprnnt_pytorch", "optimized_transducer"


def test_it_stands_in_for_what_cannot_be_imported_or_is_named(tmp_path):
    (tmp_path / "k2.py").write_text("raise OSError('it was built for another PyTorch')")
    for name in ("warp_rnnt", "fast_rnnt"):
        (tmp_path / f"{name}.py").write_text("is_real = True")
    code = f"""
        import importlib, wavetile as wt
        def real():
            return [x for x in {NAMES} if hasattr(importlib.import_module(x), "is_real")]
        wt.compat.install()
        print(*real())
        wt.compat.install("warp_rnnt")
        wt.compat.install()
        print(*real())
        import k2.version, fast_rnnt
        from k2.ragged import RaggedTensor
        assert k2 is wt.compat.k2 and RaggedTensor is k2.RaggedTensor
    """
    printed = run_python(code, env={"PYTHONPATH": str(tmp_path)})
    assert printed.splitlines() == ["fast_rnnt warp_rnnt", "fast_rnnt"]


def test_a_name_without_a_stand_in_is_refused():
    with pytest.raises(wt.ArgumentError, match="no stand-in for 'warprnnt'; there are: k2, "):
        wt.compat.install("warprnnt")


def test_an_unedited_script_and_its_workers_get_the_stand_ins(tmp_path):
    script = """
        import multiprocessing, subprocess, sys
        import warp_rnnt
        from beside import MESSAGE

        def work(_):
            return warp_rnnt.__name__

        if __name__ == "__main__":
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                print(MESSAGE, sys.argv[1:], *pool.map(work, [0]), flush=True)
            code = "import fast_rnnt; print(fast_rnnt.rnnt_loss_pruned.__name__)"
            subprocess.run([sys.executable, "-c", code], check=True)
            sys.exit(3)
    """
    (tmp_path / "train.py").write_text(textwrap.dedent(script))
    (tmp_path / "beside.py").write_text("MESSAGE = 'found'")
    printed = run("-m", "wavetile.compat", tmp_path / "train.py", "-m", "--", "-h", status=3)
    assert "found ['-m', '--', '-h'] wavetile.compat.warp_rnnt\nrnnt_loss_pruned\n" in printed


def test_the_command_takes_a_module_and_names_a_missing_file():
    assert "usage: python -m json.tool" in run("-m", "wavetile.compat", "-m", "json.tool", "-h")
    assert "there is no file nowhere.py" in run("-m", "wavetile.compat", "nowhere.py", status=2)


def test_what_k2s_stand_in_lacks_is_named_when_it_is_used():
    assert Union[k2.Fsa, k2.SymbolTable]  # noqa: UP007  # As in icefall's annotations.
    assert not isinstance(1, k2.Fsa)
    with pytest.raises(NotImplementedError, match=r"has no k2\.Fsa; install k2"):
        k2.Fsa([])
    with pytest.raises(AttributeError, match=r"has no k2\.SymbolTable\.from_file; install k2"):
        k2.SymbolTable.from_file("tokens.txt")
    with pytest.raises(AttributeError, match=r"has no k2\.ctc_graph; install k2"):
        k2.ctc_graph([[1]])
    with pytest.raises(NotImplementedError, match=r"k2\.RaggedTensor only for a list of lists"):
        k2.RaggedTensor([[[1]], [[2]]])


def test_ragged_transcripts():
    labels = k2.RaggedTensor([[4, 5], [], [6]]).to(torch.device("cpu"))
    assert (labels.num_axes, labels.dim0, labels.dtype) == (2, 3, torch.int32)
    assert labels.shape.row_splits(1).tolist() == [0, 2, 2, 3]
    assert labels.values.tolist() == [4, 5, 6]
    assert labels.pad(mode="constant", padding_value=9).tolist() == [[4, 5], [9, 9], [6, 9]]
    assert labels.pad("replicate", 9).tolist() == [[4, 5], [9, 9], [6, 6]]
    starts = k2.RaggedTensor(torch.zeros(labels.tot_size(0), 1, dtype=labels.dtype))
    assert k2.ragged.cat([starts, labels], axis=1).tolist() == [[0, 4, 5], [0], [0, 6]]
    assert k2.ragged.cat([labels, labels], axis=0).tolist() == [[4, 5], [], [6]] * 2
    assert k2.RaggedTensor([[], []]).pad("constant", 0).shape == (2, 0)


@pytest.mark.parametrize(
    ("name", "shift", "offset"), [("swoosh_l", 4, 0.035), ("swoosh_r", 1, 0.313261687)]
)
def test_swoosh(name, shift, offset):
    x = torch.linspace(-100, 100, 201, requires_grad=True)
    exact = (x.double() - shift).exp().log1p() - 0.08 * x - offset
    expected = exact.float(), *torch.autograd.grad(exact.sum(), x)
    y = getattr(k2, name)(x)
    torch.testing.assert_close((y, *torch.autograd.grad(y.sum(), x)), expected)
    torch.testing.assert_close(getattr(k2, f"{name}_forward_and_deriv")(x), expected)
    assert torch.equal(getattr(k2, f"{name}_forward")(x.half()), y)
    dropped = getattr(k2, name)(x, 0.5)
    assert 50 < (dropped == 2 * y).sum() < 150


def assert_same_as_torchaudio(found, logits, transcripts, reduce):
    expected = reduce(rnnt_loss(logits, *(each.int() for each in transcripts), 0, reduction="none"))
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(*(torch.autograd.grad(x.sum(), logits) for x in (found, expected)))


def test_warp_transducer():
    logits, *transcripts = utterances()
    loss = warprnnt_pytorch.RNNTLoss()(logits, *transcripts)
    assert_same_as_torchaudio(loss, logits, transcripts, lambda costs: costs.mean()[None])
    costs = warprnnt_pytorch.rnnt_loss(logits, *transcripts, 0, "none")
    assert_same_as_torchaudio(costs, logits, transcripts, lambda costs: costs)


@pytest.mark.parametrize("layout", ["whole", "gathered", "compact"])
def test_warp_rnnt(layout):
    logits, *transcripts = utterances()
    labels, frames, counts = transcripts
    log_probs, options = logits.log_softmax(-1), {"average_frames": True, "reduction": "sum"}
    if layout == "gathered":
        classes = torch.nn.functional.pad(labels.long()[:, None, :, None], (1, 0, 0, 1))
        log_probs = log_probs.gather(3, classes.expand(-1, logits.size(1), -1, -1))
        options["blank"] = -1
    elif layout == "compact":
        sizes = list(enumerate(zip(frames, counts, strict=True)))
        log_probs = torch.cat([log_probs[b, :t, : u + 1].flatten(0, 1) for b, (t, u) in sizes])
        labels = torch.cat([labels[b, :u] for b, (_, u) in sizes])
        options["compact"] = True
    loss = warp_rnnt.rnnt_loss(log_probs, labels, frames, counts, **options)
    assert_same_as_torchaudio(loss, logits, transcripts, lambda costs: (costs / frames).sum())


def test_fastemit_reaches_the_loss():
    logits, *transcripts = utterances()
    losses = (
        wt.rnnt_loss(logits, *transcripts, 0, fastemit_lambda=0.5),
        warprnnt_pytorch.RNNTLoss(fastemit_lambda=0.5)(logits, *transcripts),
        warp_rnnt.rnnt_loss(logits.log_softmax(-1), *transcripts, fastemit_lambda=0.5).mean(),
    )
    expected, *found = (torch.autograd.grad(each, logits) for each in losses)
    torch.testing.assert_close(found, [expected] * 2)
