"""Finds when each word of a transcript is spoken in its recording, with Parakeet."""

import argparse
import math
import os
import sys
from collections.abc import Sequence
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn

import wavetile as wt
from pretrained import DEFAULT_MODEL, ModelError, load, resample_for
from recordings import RecordingsError, read_audio, read_transcript, text_beside
from transcript import Spelling, spell
from words import FORMATS, Word, doubtful_stretches, draw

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
    spellings: list[Spelling],
    alignment: wt.Alignment[Any],
    frame_seconds: float,
    duration: float,
) -> list[Word]:
    starts, ends, log_probs = (each[0].tolist() for each in alignment[:3])
    spans, first = [], 0
    for own in spellings:
        tokens = range(first, first + len(own.tokens))
        first += len(own.tokens)
        # The model writes punctuation once it has heard what follows, which may be after a pause.
        spoken = list(compress(tokens, own.are_spoken)) or list(tokens)
        confidence = math.exp(sum(log_probs[i] for i in spoken)) if own.is_known else 0.0
        spans.append((starts[spoken[0]], ends[spoken[-1]], confidence))
    words = []
    following = [start for start, _, _ in spans[1:]]
    for own, (start, end, confidence), limit in zip(
        spellings, spans, [*following, math.inf], strict=True
    ):
        # A token of no duration shares its frame with the next one.
        end = min(end, max(limit, start + 1))
        times = (round(min(each * frame_seconds, duration), 3) for each in (start, end))
        words.append(Word(own.word, next(times), next(times), round(confidence, 4)))
    return words


@torch.inference_mode()
def align(model: Any, processor: Any, audio: NDArray[np.float32], text: str) -> list[Word]:
    extractor, spellings = processor.feature_extractor, spell(processor.tokenizer, text)
    columns = *Progress.get_default_columns(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True)) as progress:
        encoder_out = encode(model, processor, audio, progress)
        task = progress.add_task("Aligning", total=None)
        alignment = align_tokens(model, encoder_out, [x for each in spellings for x in each.tokens])
        progress.update(task, total=1, completed=1)
    if not alignment.costs.isfinite():
        sys.exit(f"error: the model gives this transcript a loss of {alignment.costs.item()}")
    steps = model.config.encoder_config.subsampling_factor * extractor.hop_length
    rate = extractor.sampling_rate
    return time_words(spellings, alignment, steps / rate, len(audio) / rate)


def check_outputs(parser: argparse.ArgumentParser, options: argparse.Namespace) -> None:
    """Before the work, which can take minutes."""
    if options.format not in FORMATS:
        parser.error(f"{options.out} must end in .json, .ctm or .srt, or have a --format")
    if options.draw and options.draw.suffix.lower() not in _PICTURES:
        parser.error(f"{options.draw} must end in {' or '.join(_PICTURES)}")
    if options.out and options.draw and options.out.resolve() == options.draw.resolve():
        parser.error("--out and --draw must be different files")
    for path in filter(None, (options.out, options.draw)):
        if path.is_dir() or not os.access(path.parent, os.W_OK):
            parser.error(
                f"cannot write {path}: it must be a file in a folder that exists, and is writable"
            )
        if path.exists() and any(map(path.samefile, (options.recording, options.transcript))):
            parser.error(f"cannot write {path}: it is one of the inputs")


def main(arguments: Sequence[str] | None = None) -> None:
    parser = make_parser()
    options = parser.parse_intermixed_args(arguments)
    if options.out == Path("-"):
        options.out = None
    options.format = options.format or (options.out.suffix[1:].lower() if options.out else "json")
    try:
        recorded = read_audio(options.recording)
        options.transcript = options.transcript or text_beside(options.recording)
        text = read_transcript(options.transcript)
        check_outputs(parser, options)
        model, processor = load(options.model)
    except (RecordingsError, ModelError, OSError) as error:
        parser.error(str(error))

    audio, rate = resample_for(processor, *recorded), processor.feature_extractor.sampling_rate
    if len(audio) < _LEAST_SECONDS * rate:
        parser.error(f"{options.recording} is shorter than {_LEAST_SECONDS} s")
    model.to(torch.accelerator.current_accelerator(check_available=True) or "cpu")
    words = align(model, processor, audio, text)
    for stretch in doubtful_stretches(words):
        print(
            f"warning: the model does not hear the {len(stretch)} words from {stretch[0].word!r}, "
            f"at {stretch[0].start:.1f} s; a wrong text there also moves the words around it",
            file=sys.stderr,
        )
    written = FORMATS[options.format](words, options.recording).encode("utf-8", "surrogateescape")
    try:
        (options.out.write_bytes if options.out else sys.stdout.buffer.write)(written)
        if options.draw:
            draw(words, audio, rate, options.draw)
    except OSError as error:
        sys.exit(f"error: cannot write the result: {error}")


if __name__ == "__main__":
    main()
