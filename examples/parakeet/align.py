"""Finds when each word of a transcript is spoken in its recording, with Parakeet."""

import argparse
import math
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn

import wavetile as wt
from pretrained import DEFAULT_MODEL, load, read_for
from recordings import RecordingsError, read_recording
from words import FORMATS, Word, draw

# The encoder's attention grows with the square of its input, so it takes a long recording in
# windows. Each also hears some context on either side. These count frames, of 80 ms in Parakeet.
_WINDOW_FRAMES, _CONTEXT_FRAMES = 400, 50
_PICTURES = ".png", ".svg", ".pdf"
# With less, the features cannot be normalised.
_LEAST_SECONDS = 0.1


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("recording", type=Path)
    add("transcript", type=Path, nargs="?", help="by default, the .txt beside the recording")
    add("--out", type=Path, help="a .json, .ctm or .srt file; by default the words are printed")
    add("--format", choices=FORMATS, help="by default that of --out's suffix, or json")
    add("--draw", type=Path, metavar="FILE", help=f"a picture: {', '.join(_PICTURES)}")
    add("--model", default=DEFAULT_MODEL, help="a name on the hub, or a folder")
    return parser


def encode(model: Any, processor: Any, audio: NDArray[np.float32], progress: Progress) -> Any:
    """The joiner's `encoder_out`, for a recording of any length."""
    inputs = processor(audio, sampling_rate=processor.feature_extractor.sampling_rate)
    features = inputs["input_features"][:, : inputs["attention_mask"].sum()].to(model.device)
    steps = model.config.encoder_config.subsampling_factor
    parts = []
    starts = range(0, math.ceil(features.size(1) / steps), _WINDOW_FRAMES)
    for start in progress.track(starts, description="Listening"):
        before = min(start, _CONTEXT_FRAMES)
        end = start + _WINDOW_FRAMES + _CONTEXT_FRAMES
        window = model.get_audio_features(features[:, (start - before) * steps : end * steps])
        parts.append(window.pooler_output[:, before : before + _WINDOW_FRAMES])
    return torch.cat(parts, 1)


def align_tokens(model: Any, encoder_out: Any, tokens: list[int]) -> wt.Alignment[Any]:
    blank = model.config.blank_token_id
    return wt.joint_rnnt_align(
        encoder_out,
        model.decoder(torch.tensor([[blank, *tokens]], device=model.device)),
        *wt.nn.weight_and_bias(model.joint.head, encoder_out),
        torch.tensor([tokens]),
        torch.tensor([encoder_out.size(1)]),
        torch.tensor([len(tokens)]),
        blank,
        activation=model.config.hidden_act,
        durations=getattr(model.config, "durations", None),
    )


def time_words(
    texts: list[str],
    pieces: list[list[str]],
    alignment: wt.Alignment[Any],
    frame_seconds: float,
    duration: float,
) -> list[Word]:
    """`pieces` has the text of each word's tokens."""
    starts, ends, log_probs = (each[0].tolist() for each in alignment[:3])
    spans, first = [], 0
    for own in pieces:
        tokens = range(first, first + len(own))
        first += len(own)
        # The model writes punctuation once it has heard what follows, which may be after a pause.
        spoken = [i for i, piece in zip(tokens, own, strict=True) if any(map(str.isalnum, piece))]
        spoken = spoken or list(tokens)
        confidence = math.exp(sum(log_probs[i] for i in spoken))
        spans.append((starts[spoken[0]], ends[spoken[-1]], confidence))
    words = []
    following = [start for start, _, _ in spans[1:]]
    for text, (start, end, confidence), limit in zip(
        texts, spans, [*following, math.inf], strict=True
    ):
        # A token of no duration shares its frame with the next one.
        end = min(end, max(limit, start + 1))
        times = (round(min(each * frame_seconds, duration), 3) for each in (start, end))
        words.append(Word(text, next(times), next(times), round(confidence, 4)))
    return words


@torch.inference_mode()
def align(model: Any, processor: Any, audio: NDArray[np.float32], text: str) -> list[Word]:
    extractor, tokenizer = processor.feature_extractor, processor.tokenizer
    texts = text.split()
    # A word that reads like a special token is still only text.
    tokens = tokenizer(texts, add_special_tokens=False, split_special_tokens=True)["input_ids"]
    tokens = [each or [tokenizer.unk_token_id] for each in tokens]
    columns = *Progress.get_default_columns(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True)) as progress:
        encoder_out = encode(model, processor, audio, progress)
        task = progress.add_task("Aligning", total=None)
        alignment = align_tokens(model, encoder_out, [each for word in tokens for each in word])
        progress.update(task, total=1, completed=1)
    if not alignment.costs.isfinite():
        sys.exit(f"error: the model gives this transcript a loss of {alignment.costs.item()}")
    steps = model.config.encoder_config.subsampling_factor * extractor.hop_length
    pieces = [tokenizer.convert_ids_to_tokens(each) for each in tokens]
    rate = extractor.sampling_rate
    return time_words(texts, pieces, alignment, steps / rate, len(audio) / rate)


def check_outputs(parser: argparse.ArgumentParser, options: argparse.Namespace) -> None:
    """Before the work, which can take minutes."""
    if options.format not in FORMATS:
        parser.error(f"{options.out} must end in .json, .ctm or .srt, or have a --format")
    if options.draw and options.draw.suffix.lower() not in _PICTURES:
        parser.error(f"{options.draw} must end in {' or '.join(_PICTURES)}")
    for path in filter(None, (options.out, options.draw)):
        if path.is_dir() or not path.parent.is_dir():
            parser.error(f"cannot write {path}: it must be a file in a folder that exists")
        if path.exists() and any(map(path.samefile, (options.recording, options.transcript))):
            parser.error(f"cannot write {path}: it is one of the inputs")


def main(arguments: Sequence[str] | None = None) -> None:
    parser = make_parser()
    options = parser.parse_args(arguments)
    options.transcript = options.transcript or options.recording.with_suffix(".txt")
    options.format = options.format or (options.out.suffix[1:].lower() if options.out else "json")
    try:
        recording = read_recording(options.recording, options.transcript)
    except RecordingsError as error:
        parser.error(str(error))
    check_outputs(parser, options)
    try:
        model, processor = load(options.model)
    except (OSError, ValueError) as error:
        parser.error(f"cannot load {options.model}: {error}")

    audio, rate = read_for(processor, recording.path), processor.feature_extractor.sampling_rate
    if len(audio) < _LEAST_SECONDS * rate:
        parser.error(f"{recording.path} is shorter than {_LEAST_SECONDS} s")
    model.to(torch.accelerator.current_accelerator(check_available=True) or "cpu")
    words = align(model, processor, audio, recording.text)
    written = FORMATS[options.format](words, recording.path)
    if options.out:
        options.out.write_text(written, "utf-8")
    else:
        sys.stdout.write(written)
    if options.draw:
        draw(words, audio, rate, options.draw)


if __name__ == "__main__":
    main()
