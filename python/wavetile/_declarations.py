"""The operators' tensors and options, each declared once.

Their Python type checks, their PyTorch schemas and their C++ binding are derived from these. Each
class fills the C++ struct of its name, field by field. The exceptions are `backend` and a result's
type, which the package acts on before it calls C++.

No field has a default, so a call that forgets one fails. The defaults are the public functions'.
Exported programs hold the order of the fields, so a new one goes last.

The build runs this file, so it imports nothing of the package.
"""

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple, TypeAlias, get_args

# A NumPy array or a tensor. The note names the C++ list of the types that it may have.
Floats: TypeAlias = Annotated[Any, "float_dtypes"]
Float32: TypeAlias = Annotated[Any, "float32_only"]
Indices: TypeAlias = Annotated[Any, "index_dtypes"]
# An array or a tensor of the caller's, which the call writes to.
Written: TypeAlias = Annotated[Any, "written"]
# An integer; in PyTorch a tensor that holds one, which a compiler cannot take for a constant.
Seed: TypeAlias = Annotated[Any, "seed"]
Integers: TypeAlias = Sequence[int]
# The frames and then the labels of each step. They are checked as they are flattened.
Steps: TypeAlias = Annotated[list[int], "steps"]
# The name of an activation. The note names the C++ list of those that it may be.
MatmulActivation: TypeAlias = Annotated[str, "matmul_activations"]
JoinerActivation: TypeAlias = Annotated[str, "joiner_activations"]
# A type of NumPy's or PyTorch's.
ResultType: TypeAlias = Annotated[Any, "result_type"]


class MatmulOptions(NamedTuple):
    activation: MatmulActivation | None
    alpha: float
    backend: str | None
    out_dtype: ResultType | None


class RnntInputs(NamedTuple):
    logits: Floats
    targets: Indices
    logit_lengths: Indices
    target_lengths: Indices


class RnntOptions(NamedTuple):
    blank: int
    clamp: float
    reduction: str
    fused_log_softmax: bool
    fastemit_lambda: float
    delay_penalty: float
    one_sym_per_frame: bool
    backend: str | None
    durations: Integers | None
    sigma: float


class AlignOptions(NamedTuple):
    blank: int
    fused_log_softmax: bool
    one_sym_per_frame: bool
    backend: str | None
    durations: Integers | None
    sigma: float


class JointInputs(NamedTuple):
    encoder_out: Floats
    predictor_out: Floats
    weight: Floats
    bias: Floats | None
    targets: Indices
    logit_lengths: Indices
    target_lengths: Indices


# Those of the first four inputs, with None for each that is not wanted.
JointGradients: TypeAlias = tuple[Any, ...]


class JointOptions(NamedTuple):
    blank: int
    reduction: str
    activation: JoinerActivation | None
    skip_below: float | None
    clamp: float
    fastemit_lambda: float
    delay_penalty: float
    one_sym_per_frame: bool
    backend: str | None
    alpha: float
    dropout: float
    seed: Seed | None
    durations: Integers | None
    sigma: float


class JointAlignOptions(NamedTuple):
    blank: int
    activation: JoinerActivation | None
    alpha: float
    one_sym_per_frame: bool
    durations: Integers | None
    sigma: float
    backend: str | None


# As in wavetile.Alignment.
AlignmentResults: TypeAlias = tuple[Any, ...]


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
    steps: Steps
    reduction: str
    backend: str | None


LossInputs: TypeAlias = RnntInputs | JointInputs | LatticeInputs
TRANSCRIPTS = "targets", "logit_lengths", "target_lengths"
ACTIVATION_TYPES = MatmulActivation, JoinerActivation
INPUTS = RnntInputs, JointInputs, ArcInputs, LatticeInputs
OPTIONS = MatmulOptions, RnntOptions, AlignOptions, JointOptions, JointAlignOptions, LatticeOptions


def duration_count(durations: Integers | None) -> int:
    return 0 if durations is None else len(durations)


def without_none(annotation: Any) -> tuple[Any, bool]:
    """Split `X | None` into X and True, and any other annotation into itself and False."""
    parts = get_args(annotation)
    return (parts[0], True) if type(None) in parts else (annotation, False)
