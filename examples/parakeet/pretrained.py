"""Loads Parakeet, and gives it audio at the rate that it expects."""

from pathlib import Path
from typing import Any

import librosa
import numpy as np
import transformers
from numpy.typing import NDArray

from recordings import read_audio

DEFAULT_MODEL = "nvidia/parakeet-tdt-0.6b-v3"
_MODEL_CLASSES = {"parakeet_tdt": "ParakeetForTDT", "parakeet_rnnt": "ParakeetForRNNT"}


class ModelError(Exception):
    """A model cannot be loaded. The message names it, and the cause."""


def load(name: str) -> tuple[Any, Any]:
    """The model, and the processor that makes its inputs."""
    try:
        kind = transformers.AutoConfig.from_pretrained(name).model_type
        if kind not in _MODEL_CLASSES:
            raise ValueError(f"it is a {kind}, and must be a {' or a '.join(_MODEL_CLASSES)}")
        model = getattr(transformers, _MODEL_CLASSES[kind]).from_pretrained(name)
        return model, transformers.AutoProcessor.from_pretrained(name)
    except (OSError, ValueError) as error:
        raise ModelError(f"cannot load {name}: {error}") from error


def resample_for(processor: Any, samples: NDArray[np.float32], rate: int) -> NDArray[np.float32]:
    wanted = processor.feature_extractor.sampling_rate
    return np.asarray(librosa.resample(samples, orig_sr=rate, target_sr=wanted))


def read_for(processor: Any, path: Path) -> NDArray[np.float32]:
    return resample_for(processor, *read_audio(path))
