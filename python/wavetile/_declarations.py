"""The operators' tensors and options, each declared once.

Their Python type checks, their PyTorch schemas and their C++ binding are derived from these. Each
class fills the C++ struct of its name, field by field, except that `backend` goes to the context
and a result's type to the result.

Exported programs hold the order of the fields, so a new one goes last, with its function's default.

The build runs this file, so it imports nothing of the package.
"""

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple, TypeAlias, get_args

# A NumPy array or a tensor. The note names the C++ list of the types that it may have.
Floats: TypeAlias = Annotated[Any, "float_dtypes"]
Float32: TypeAlias = Annotated[Any, "float32_only"]
Indices: TypeAlias = Annotated[Any, "index_dtypes"]
# One of the caller's that a call writes to.
Written: TypeAlias = Annotated[Any, "written"]
# An integer; in PyTorch a tensor that holds one, which a compiler cannot take for a constant.
Seed: TypeAlias = Annotated[Any, "seed"]
Integers: TypeAlias = Sequence[int]
# The name of an activation. The note names the C++ list of those that it may be.
MatmulActivation: TypeAlias = Annotated[str, "matmul_activations"]
JoinerActivation: TypeAlias = Annotated[str, "joiner_activations"]
# A type of NumPy's or PyTorch's.
ResultType: TypeAlias = Annotated[Any, "result_type"]


class MatmulOptions(NamedTuple):
    activation: MatmulActivation | None = None
    alpha: float = 0.001
    backend: str | None = None
    out_dtype: ResultType | None = None


class RnntInputs(NamedTuple):
    logits: Floats
    targets: Indices
    logit_lengths: Indices
    target_lengths: Indices


class RnntOptions(NamedTuple):
    blank: int = -1
    clamp: float = -1.0
    reduction: str = "mean"
    fused_log_softmax: bool = True
    fastemit_lambda: float = 0.0
    delay_penalty: float = 0.0
    one_sym_per_frame: bool = False
    backend: str | None = None
    durations: Integers | None = None
    sigma: float = 0.0


class AlignOptions(NamedTuple):
    blank: int = -1
    fused_log_softmax: bool = True
    one_sym_per_frame: bool = False
    backend: str | None = None
    durations: Integers | None = None
    sigma: float = 0.0


class JointInputs(NamedTuple):
    encoder_out: Floats
    predictor_out: Floats
    weight: Floats
    bias: Floats | None
    targets: Indices
    logit_lengths: Indices
    target_lengths: Indices


class JointOptions(NamedTuple):
    blank: int = -1
    reduction: str = "mean"
    activation: JoinerActivation | None = "tanh"
    skip_below: float | None = None
    clamp: float = -1.0
    fastemit_lambda: float = 0.0
    delay_penalty: float = 0.0
    one_sym_per_frame: bool = False
    backend: str | None = None
    alpha: float = 0.01
    dropout: float = 0.0
    seed: Seed | None = None
    durations: Integers | None = None
    sigma: float = 0.0


class ArcInputs(NamedTuple):
    """What the torch back end gives the lattice passes. ops/lattice_passes.h has their meaning."""

    arcs: Float32
    targets: Indices
    logit_lengths: Indices
    target_lengths: Indices


class LatticeInputs(NamedTuple):
    scores: Float32
    logit_lengths: Indices
    target_lengths: Indices


class LatticeOptions(NamedTuple):
    steps: Integers
    """The frames and then the labels of each."""
    reduction: str = "mean"
    backend: str | None = None


LossInputs: TypeAlias = RnntInputs | JointInputs | LatticeInputs
ACTIVATION_TYPES = MatmulActivation, JoinerActivation
INPUTS = RnntInputs, JointInputs, ArcInputs, LatticeInputs
OPTIONS = MatmulOptions, RnntOptions, AlignOptions, JointOptions, LatticeOptions


def without_none(annotation: Any) -> tuple[Any, bool]:
    """Split `X | None` into X and True, and any other annotation into itself and False."""
    parts = get_args(annotation)
    return (parts[0], True) if type(None) in parts else (annotation, False)
