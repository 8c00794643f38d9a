"""For `wavetile sim ascend --operator InplaceSigmoid --test`."""

from wavetile import _reference as reference


def golden(x):
    return reference.sigmoid(x) if x.dtype.kind == "f" else reference.integer_sigmoid(x)
