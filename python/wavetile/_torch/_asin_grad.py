import torch
from torch import Tensor
from torch.autograd.graph import increment_version
from torch.utils.dlpack import to_dlpack

from wavetile import _native
from wavetile._torch._library import check_tensor, choose_backend, define, fresh, returns_nothing


def _run_out(y: Tensor, dy: Tensor, out: Tensor, backend: str) -> None:
    _native.asin_grad(to_dlpack(y), to_dlpack(dy), to_dlpack(out), backend, torch.get_num_threads())
    increment_version(out)


def _allocate(y: Tensor, *_: object) -> Tensor:
    return torch.empty_like(y)


def _run(y: Tensor, dy: Tensor, backend: str) -> Tensor:
    out = fresh(_allocate(y))
    _run_out(y, dy, out, backend)
    return out


_ASIN_GRAD = define("asin_grad(Tensor y, Tensor dy, str backend) -> Tensor", _run, _allocate)
_ASIN_GRAD_OUT = define(
    "asin_grad_out(Tensor y, Tensor dy, Tensor(a!) out, str backend) -> ()",
    _run_out,
    returns_nothing,
)


def _check(name: str, tensor: Tensor, device: torch.device) -> None:
    check_tensor("asin_grad", name, tensor, device)
    if tensor.requires_grad and torch.is_grad_enabled():
        raise _native.ArgumentError(
            f"asin_grad: {name} requires a gradient, but asin_grad is not differentiable; "
            f"pass {name}.detach() or call it under torch.no_grad()"
        )


def asin_grad(y: Tensor, dy: Tensor, out: Tensor | None, backend: str | None) -> Tensor:
    device = y.device
    _check("y", y, device)
    _check("dy", dy, device)
    if out is None:
        result: Tensor = _ASIN_GRAD(y, dy, choose_backend(backend, device))
        return result
    _check("out", out, device)
    _ASIN_GRAD_OUT(y, dy, out, choose_backend(backend, device))
    return out
