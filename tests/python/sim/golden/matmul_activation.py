"""For `wavetile sim ascend --operator MatmulActivation --test`."""

from wavetile import _reference as reference

# By their numbers in the attribute `activation`.
ACTIVATIONS = None, "leaky_relu", "abs", "sinh", "relu", "tanh", "sigmoid", "gelu", "silu"
RANGES = dict.fromkeys(("a", "b", "bias"), (-1, 1))


def product(m, k, n, **more):
    return {"a": (m, k), "b": (k, n), "bias": (n,)} | more


SHAPES = [
    product(0, 8, 8),
    product(5, 0, 7),  # Only the bias is left.
    product(1, 1, 1),
    # On either side of the cube's blocks of 16.
    *(product(size, size, size) for size in (15, 16, 17)),
    *(product(33, 20, 47, activation=number, alpha=0.25) for number in range(len(ACTIVATIONS))),
    product(150, 77, 333, bias=None),
    product(1, 300, 700),
    product(20, 4100, 21),  # K is summed in slices.
    product(1024, 256, 640, activation=1),
    {"a": (77, 50), "b": (33, 77), "bias": (33,), "transpose_a": True, "transpose_b": True},
]


def golden(a, b, bias, activation, alpha, transpose_a, transpose_b):
    sums, _ = reference.matmul(a.T if transpose_a else a, b.T if transpose_b else b, bias)
    return reference.activate(sums, ACTIVATIONS[activation], alpha)
