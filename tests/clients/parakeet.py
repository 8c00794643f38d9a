"""A small Parakeet, and batches for it."""

import torch
import transformers
from torch.nn.functional import pad

from comparison import CLASSES

BLANK, PAD = CLASSES - 1, 2


def parakeet(kind="TDT", model_class=None, classes=CLASSES, **settings):
    encoder = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    encoder |= {"intermediate_size": 48, "subsampling_conv_channels": 8, "initializer_range": 0.2}
    config = getattr(transformers, f"Parakeet{kind}Config")(
        vocab_size=classes,
        blank_token_id=BLANK,
        pad_token_id=PAD,
        decoder_hidden_size=24,
        encoder_config=encoder | {"layerdrop": 0.0},
        initializer_range=0.2,
        **settings,
    )
    model = (model_class or getattr(transformers, f"ParakeetFor{kind}"))(config)
    model.generation_config.decoder_start_token_id = BLANK
    model.generation_config.suppress_tokens = [*range(classes, model.joint.head.out_features)]
    return model


def batch(kind="TDT", seed=0):
    """The two models count their labels by different padding."""
    generator = torch.Generator().manual_seed(seed)
    labels = torch.randint(3, BLANK, (2, 4), generator=generator)
    labels[1, 2:] = PAD if kind == "TDT" else BLANK
    return {
        "input_features": torch.randn(2, 120, 80, generator=generator),
        "attention_mask": (torch.arange(120) < torch.tensor([[120], [75]])).long(),
        "decoder_input_ids": pad(labels, (1, 0), value=BLANK),
        "labels": labels,
    }


def loss_of(model):
    return model(**batch()).loss
