"""How examples/parakeet finds recordings and their texts."""

import pytest
from tones import write_wav

from recordings import RecordingsError, find_recordings

LIST = 'one|He said, "1455".|He said, "fourteen fifty-five".\ntwo|Café\n'


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "wavs").mkdir()
    write_wav(tmp_path / "wavs/one.wav", "a")
    write_wav(tmp_path / "wavs/two.WAV", "b")
    (tmp_path / "wavs/._one.wav").write_bytes(b"Not audio")
    return tmp_path


def found_in(folder):
    return {each.path.stem: each.text for each in find_recordings(folder)}


@pytest.mark.parametrize(
    "content",
    [
        LIST.encode(),
        LIST.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        LIST.replace("one|", " wavs/one.wav | ").encode(),
        LIST.replace("two|", "two.wav|").encode(),
    ],
    ids=["plain", "Windows", "paths", "a suffix in lower case"],
)
def test_a_list_may_be_saved_in_several_ways(folder, content):
    (folder / "metadata.csv").write_bytes(content)
    assert found_in(folder) == {"one": 'He said, "1455".', "two": "Café"}


def test_without_a_list_each_text_lies_beside_its_recording(folder):
    (folder / "wavs/one.txt").write_text("Two\nlines.\n", "utf-8-sig")
    with pytest.raises(RecordingsError, match=r"cannot read .*two\.txt: No such file"):
        find_recordings(folder)
    (folder / "wavs/two.TXT").write_text("Café", "utf-8")
    assert found_in(folder) == {"one": "Two lines.", "two": "Café"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (LIST.encode("utf-16"), "not UTF-8"),
        (LIST.replace("é", "e").encode("utf-16-le"), "not UTF-8"),
        (b"one,text\n", r"line 1: expected 'name\|text'"),
        (b"one|a\nthree|b\n", "line 2: no recordings are called 'three'"),
        (b'one|"He said, ""no""."\n', "line 1: the quotation marks are doubled"),
        (b"one| \n", r"the text of .*one\.wav is empty"),
        (b"\n", "there are no recordings"),
    ],
)
def test_a_bad_list_names_the_cause(folder, content, message):
    (folder / "metadata.csv").write_bytes(content)
    with pytest.raises(RecordingsError, match=message):
        find_recordings(folder)


def test_a_bad_recording_is_found_before_training(folder):
    (folder / "metadata.csv").write_text(LIST, "utf-8")
    (folder / "wavs/one.wav").write_text("This is not a recording.")
    with pytest.raises(RecordingsError, match=r"cannot read .*one\.wav as audio"):
        find_recordings(folder)
