"""A corpus that a model can learn in seconds: each letter is a tone."""

import wave

import numpy as np

PITCHES = {"a": 500, "b": 1200, "c": 2600}


def write_wav(path, text, rate=8000, channels=1):
    time = np.arange(rate // 8) / rate
    letters = [np.pad(np.sin(2 * np.pi * PITCHES[each] * time), rate // 25) for each in text]
    samples = (np.concatenate(letters) * 2**13).astype("<i2")
    with wave.open(str(path), "wb") as file:
        file.setparams((channels, 2, rate, 0, "NONE", ""))
        file.writeframes(samples.repeat(channels).tobytes())


def write_corpus(folder, count):
    """Returns the folder and its transcript list."""
    rng = np.random.default_rng(0)
    texts = ["".join(rng.choice(list(PITCHES), rng.integers(3, 8))) for _ in range(count)]
    for index, text in enumerate(texts):
        write_wav(folder / f"{index}.wav", text)
    listing = folder / "list.txt"
    listing.write_text("".join(f"{index}: {text}\n" for index, text in enumerate(texts)), "utf-8")
    return folder, listing
