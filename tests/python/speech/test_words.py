"""The files that examples/parakeet/align.py writes."""

import json
from pathlib import Path

import numpy as np

from transcript import split_words
from words import Word, as_ctm, as_json, as_srt, draw

WORDS = [
    Word("Hello,", 0.08, 0.4, 0.99),
    Word('"wörld ."', 0.4, 1.2, 0.5),
    Word("<i>$\\bad$", 1.2, 1.52, 0.25),
    Word("-->", 3661.04, 3661.2, 0.0),
]
RECORDING = Path("talks/;;my talk.flac")


def test_a_mark_that_stands_alone_joins_its_word():
    assert split_words("— Oui ! il dit « non »\n( ") == ["— Oui !", "il", "dit", "« non » ("]


def test_json():
    assert [Word(**each) for each in json.loads(as_json(WORDS, RECORDING))] == WORDS


def test_ctm_has_six_fields_whatever_the_files_name():
    lines = as_ctm(WORDS, RECORDING).splitlines()
    assert lines[0] == "__my_talk 1 0.08 0.32 Hello, 0.990"
    assert [len(line.split()) for line in lines] == [6] * 4


def test_a_subtitle_ends_with_its_sentence_or_at_a_pause_and_holds_no_markup():
    written = as_srt(WORDS, RECORDING)
    assert written.replace("\u2060", "").split("\n\n") == [
        '1\n00:00:00,080 --> 00:00:01,200\nHello, "wörld ."',
        "2\n00:00:01,200 --> 00:00:01,520\n<i>$\\bad$",
        "3\n01:01:01,040 --> 01:01:01,200\n-->",
        "",
    ]
    assert "<i>" not in written
    assert written.count("-->") == 3


def test_a_long_sentence_is_cut_into_subtitles_of_two_short_lines():
    words = [Word("something", i / 4, (i + 1) / 4, 1) for i in range(30)]
    texts = [each.splitlines()[2:] for each in as_srt(words, RECORDING).split("\n\n")[:-1]]
    assert all(len(lines) <= 2 and max(map(len, lines)) <= 42 for lines in texts)
    assert sum(line.count("something") for lines in texts for line in lines) == 30


def test_a_word_in_the_picture_is_not_read_as_a_formula(tmp_path):
    draw(WORDS[:3], np.zeros(200_000, np.float32), 16000, tmp_path / "words.svg")
    assert "$\\bad$" in (tmp_path / "words.svg").read_text("utf-8")
