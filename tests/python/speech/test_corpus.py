import gzip

import pytest
import torch
from tones import write_corpus, write_wav

from corpus import CorpusError, read_audio, read_corpus, read_transcripts, spoken_form
from features import log_mel

LIST = "; A comment\none: First: yes.\nsub/two: Café\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("plain.txt", LIST.encode()),
        ("windows.txt", LIST.replace("\n", "\r\n").encode("utf-8-sig")),
        ("loose.txt", LIST.replace("\n", " \n\n\t").replace("one:", "one.wav :").encode()),
        ("packed.txt.gz", gzip.compress(LIST.encode(), mtime=0)),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_list_may_be_saved_in_several_ways(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert read_transcripts(tmp_path / name) == {"one": "First: yes.", "sub/two": "Café"}


@pytest.mark.parametrize(
    ("name", "content", "pattern"),
    [
        ("list.txt", LIST.encode("utf-16"), "not UTF-8"),
        ("list.txt", b"one: a\ntwo\tb\n", "line 2: expected 'name: text'"),
        ("list.txt", b"one: a\none: b\n", "line 2: one already has another"),
        ("list.gz", gzip.compress(LIST.encode(), mtime=0)[:-9], "cannot read .*ended before"),
    ],
    ids=["utf-16", "tabs", "twice", "cut"],
)
def test_a_bad_list_names_the_cause(tmp_path, name, content, pattern):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(CorpusError, match=pattern):
        read_transcripts(tmp_path / name)


@pytest.mark.parametrize(
    ("transcript", "spoken"),
    [
        ("We\u2019re sorry... Press 1, or #.", "we're sorry press one or pound"),
        ("dash [-] (not said)", "dash"),
        ("<beep>", ""),
        ("Dial 500", ""),
        ("नमस्ते दुनिया।", "नमस्ते दुनिया"),
        ("De\u0301ja\u0300 vu!", "d\u00e9j\u00e0 vu"),
        ("I \u2764\ufe0f you \U0001f468\u200d\U0001f469", "i you"),
        ("col\u00b7lec\u00adció", "col\u00b7lecció"),
        ("你好\uff08笑\uff09【噪音】。", "你好"),
        ("कमरा ५६", "कमरा ५६"),
        ("می\u200cروم", "می\u200cروم"),
        ("'rock'n'roll' snake_case", "rock'n'roll snake case"),
    ],
)
def test_spoken_forms(transcript, spoken):
    assert spoken_form(transcript) == spoken


def test_the_rate_and_the_channels_hardly_change_the_features(tmp_path):
    write_wav(tmp_path / "phone.wav", "abc")
    write_wav(tmp_path / "studio.wav", "abc", rate=48000, channels=2)
    phone, studio = (log_mel(*read_audio(tmp_path / f"{x}.wav")) for x in ("phone", "studio"))
    assert phone.shape == studio.shape
    assert torch.dist(phone, studio) < 0.1 * phone.norm()


@pytest.mark.parametrize("suffix", ["WAV", "Wav"])
@pytest.mark.parametrize("listed", ["REC1", "REC1.WAV", "REC1.wav"])
def test_a_suffix_may_be_in_capitals(tmp_path, listed, suffix):
    write_wav(tmp_path / f"REC1.{suffix}", "a")
    (tmp_path / "list.txt").write_text(f"{listed}: a", "utf-8")
    utterances, left_out = read_corpus(tmp_path, tmp_path / "list.txt")
    assert ([each.name for each in utterances], left_out) == (["REC1"], {})


def test_a_bad_recording_names_the_cause(tmp_path):
    path = tmp_path / "bad.wav"
    write_wav(path, "a", rate=6000)
    with pytest.raises(CorpusError, match=r"bad\.wav is sampled at 6000 Hz"):
        read_audio(path)
    path.write_text("This is not a recording.")
    with pytest.raises(CorpusError, match=r"cannot read .*bad\.wav as audio: Format not"):
        read_audio(path)


def test_what_is_left_out_is_counted(tmp_path):
    corpus = write_corpus(tmp_path, 5)
    (tmp_path / "1.wav").unlink()
    write_wav(tmp_path / "2.wav", "a" * 80)
    utterances, left_out = read_corpus(*corpus)
    assert [each.name for each in utterances] == ["0", "3", "4"]
    assert left_out == {"with no WAV file": 1, "empty or over 15 s": 1}
    with pytest.raises(CorpusError, match=r"nothing in .* to train on; 5 with no WAV file"):
        read_corpus(tmp_path / "elsewhere", corpus[1])
