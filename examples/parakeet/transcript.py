"""Cuts a transcript into words, and those into the model's tokens."""

import unicodedata
from dataclasses import dataclass
from typing import Any

# Marks that Parakeet has no token for, and the nearest that it has. Any other is left out.
_PLAINER_MARKS = str.maketrans("\u2018\u2019\u02bc\u2010\u2011;", "'''--,")


@dataclass(frozen=True)
class Spelling:
    word: str
    """As the transcript has it."""
    tokens: list[int]
    are_spoken: list[bool]
    """False for a token that is only punctuation."""
    is_known: bool
    """False if the model has no token for one of its letters."""


def _has_letters(text: str) -> bool:
    return any(map(str.isalnum, text))


def split_words(text: str) -> list[str]:
    """A mark that stands alone goes with the word before it, or the next if it opens something."""
    words: list[str] = []
    opening: list[str] = []
    for part in text.split():
        if _has_letters(part):
            words.append(" ".join([*opening, part]))
            opening = []
        elif opening or not words or unicodedata.category(part[0]) in ("Ps", "Pi"):
            opening.append(part)
        else:
            words[-1] += f" {part}"
    return [*words[:-1], " ".join([*words[-1:], *opening])] if words else []


def spell(tokenizer: Any, text: str) -> list[Spelling]:
    def tokens_of(characters: str) -> list[int]:
        # A word that reads like a special token is still only text.
        encoded = tokenizer(characters, add_special_tokens=False, split_special_tokens=True)
        return list(encoded["input_ids"])

    def plain(characters: str) -> str:
        return unicodedata.normalize("NFKC", characters).translate(_PLAINER_MARKS)

    unknown = tokenizer.unk_token_id
    left_out = {x for x in set(plain(text)) if not x.isalnum() and unknown in tokens_of(x)}
    spellings = []
    for word in split_words(text):
        kept = "".join(x for x in plain(word) if x not in left_out and x.isprintable() and x != " ")
        tokens = tokens_of(kept) or [unknown]
        are_spoken = [*map(_has_letters, tokenizer.convert_ids_to_tokens(tokens))]
        spellings.append(Spelling(word, tokens, are_spoken, unknown not in tokens))
    return spellings
