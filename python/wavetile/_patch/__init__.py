"""`patch`, which makes another toolkit's model train with the fused loss.

The toolkit's own code keeps running. While one of the model's methods computes a loss, its joint
gives a `LazyLogits` in place of the logits, and the toolkit's loss is swapped for one that takes
that. Nothing is read in advance, so a later change to the model counts, or is refused.

method.py wraps those methods, and a `Toolkit` knows what to swap. There is one in each file that
is named after a toolkit.
"""

from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from torch.nn import Module

_Model = TypeVar("_Model", bound="Module")


def patch(model: _Model) -> _Model:
    """Make a transducer of Transformers, NeMo, ESPnet, FunASR or WeNet train without its logits.

    The model is changed in place, and returned. It then gives the toolkit's own loss, gradients and
    logged values, and None where it gave logits beside a loss. Decoding and `state_dict` stay as
    they were. Patching twice is harmless.

    Args:
        model: The toolkit's model, or a module that holds it, such as PEFT's or DDP's.

    Raises:
        ArgumentError: If the fused loss cannot reproduce the model. A model that changes into such
            a one later raises it when it computes its loss.
    """
    # It imports PyTorch, which importing wavetile must not.
    from wavetile._patch.method import patch_transducers_in

    patch_transducers_in(model)
    return model
