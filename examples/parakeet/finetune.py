"""Fine-tunes Parakeet on a folder of recordings and their texts, with the fused loss."""

import argparse
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers

import wavetile as wt
from pretrained import DEFAULT_MODEL, ModelError, load, read_for
from recordings import Recording, RecordingsError, find_recordings

# Adapters start at zero and are few, so they take larger steps than trained weights can.
_LEARNING_RATE, _LORA_LEARNING_RATE = 1e-5, 1e-3


def positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise ValueError(text)
    return number


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("folder", type=Path, help="recordings, with a metadata.csv or a .txt file beside each")
    add("--out", type=Path, default=Path("finetuned"), help="a new folder for the model")
    add("--model", default=DEFAULT_MODEL, help="a name on the hub, or a folder")
    add("--lora", type=positive, nargs="?", const=8, metavar="RANK", help="train adapters only")
    add("--epochs", type=positive, default=3)
    add("--batch-size", type=positive, default=4)
    add("--learning-rate", type=float, help="by default 1e-5, or 1e-3 with --lora")
    add("--bf16", action="store_true", help="train under autocast")
    add("--stock", action="store_true", help="use Transformers' own loss, to compare")
    return parser


def make_batch(processor: Any, recordings: Sequence[Recording]) -> Any:
    rate = processor.feature_extractor.sampling_rate
    audio = [read_for(processor, each.path) for each in recordings]
    return dict(processor(audio, [each.text for each in recordings], sampling_rate=rate))


def main(arguments: Sequence[str] | None = None) -> list[float]:
    """Returns the loss of each step."""
    parser = make_parser()
    options = parser.parse_args(arguments)
    if options.out.exists() and (options.out.is_file() or any(options.out.iterdir())):
        parser.error(f"{options.out} is in use; give --out a new or empty folder")
    try:
        recordings = find_recordings(options.folder)
        options.out.mkdir(parents=True, exist_ok=True)
        model, processor = load(options.model)
    except (RecordingsError, ModelError, OSError) as error:
        parser.error(str(error))

    settings = transformers.TrainingArguments(
        options.out,
        num_train_epochs=options.epochs,
        per_device_train_batch_size=options.batch_size,
        learning_rate=options.learning_rate
        or (_LORA_LEARNING_RATE if options.lora else _LEARNING_RATE),
        bf16=options.bf16,
        use_cpu=not torch.accelerator.is_available(),
        logging_steps=1,
        save_strategy="no",
        remove_unused_columns=False,  # The collator makes the columns.
        disable_tqdm=False,
        report_to="none",
    )
    transformers.set_seed(settings.seed)
    # The released configuration drops each layer one step in ten. The model cannot do without some
    # of them, and the loss of such a step is thousands of times too high.
    model.encoder.layerdrop = 0.0
    if options.lora:
        import peft

        rank = options.lora
        adapters = peft.LoraConfig(r=rank, lora_alpha=2 * rank, target_modules="all-linear")
        model = peft.get_peft_model(model, adapters)
    if not options.stock:
        wt.patch(model)

    trainer = transformers.Trainer(
        model, settings, data_collator=partial(make_batch, processor), train_dataset=recordings
    )
    trainer.train()
    if trainer.is_world_process_zero():
        (model.merge_and_unload() if options.lora else model).save_pretrained(options.out)
        processor.save_pretrained(options.out)
        print(f"The model is in {options.out}, and opens with Transformers alone.")
    return [entry["loss"] for entry in trainer.state.log_history if "loss" in entry]


if __name__ == "__main__":
    main()
