"""The kinds of file that both examples read."""

import struct

import numpy as np
import pytest
import soundfile

import corpus
import recordings

SAMPLES = (np.arange(-4000, 4000) / 2**15).astype(np.float32)

pytestmark = pytest.mark.parametrize(
    "read", [corpus.read_audio, recordings.read_audio], ids=["speech", "parakeet"]
)


def assert_reads(read, path):
    samples, rate = read(path)
    assert rate == 8000
    np.testing.assert_array_equal(samples, SAMPLES)


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE"])
@pytest.mark.parametrize("container", ["WAV", "WAVEX", "RF64"])
def test_any_type_of_sample(read, tmp_path, container, subtype):
    path = tmp_path / "REC1.WAV"
    soundfile.write(path, np.stack([SAMPLES] * 2, 1), 8000, subtype, format=container)
    assert_reads(read, path)


@pytest.mark.parametrize(
    "sizes", [(2**32 - 1, 2**32 - 1), (0x7FFFF024, 0x7FFFF000), (0, 0), (36, 0), (2**32 - 1, 0)]
)
def test_a_wav_file_that_was_written_to_a_pipe(read, tmp_path, sizes):
    path = tmp_path / "streamed.wav"
    soundfile.write(path, SAMPLES, 8000, "PCM_24", format="WAVEX")
    content = bytearray(path.read_bytes())
    content[12:12] = b"JUNK\3\0\0\0abc\0"  # A chunk of an odd size is padded.
    for place, size in zip((4, content.index(b"data") + 4), sizes, strict=True):
        struct.pack_into("<I", content, place, size)
    path.write_bytes(content)
    assert_reads(read, path)


def test_a_flac_file_that_was_written_to_a_pipe(read, tmp_path):
    path = tmp_path / "streamed.flac"
    soundfile.write(path, SAMPLES, 8000)
    content = bytearray(path.read_bytes())
    content[22:42] = bytes(20)  # The number of samples, and their checksum.
    path.write_bytes(content)
    assert_reads(read, path)


def test_the_tags_of_an_empty_file_are_not_samples(read, tmp_path):
    path = tmp_path / "empty.wav"
    soundfile.write(path, SAMPLES[:0], 8000)
    content = bytearray(path.read_bytes() + b"LIST\4\0\0\0INFO")
    struct.pack_into("<I", content, 4, len(content) - 8)
    path.write_bytes(content)
    if read is corpus.read_audio:
        assert len(read(path)[0]) == 0
    else:
        with pytest.raises(recordings.RecordingsError, match="has no samples"):
            read(path)


def test_an_mp3_file_that_starts_with_padding(read, tmp_path):
    path = tmp_path / "padded.mp3"
    soundfile.write(path, SAMPLES, 8000)
    path.write_bytes(bytes(100) + path.read_bytes())
    assert len(read(path)[0]) == len(SAMPLES)


def test_a_file_without_a_header_names_the_cause(read, tmp_path):
    (path := tmp_path / "bare.raw").write_bytes(SAMPLES.tobytes())
    with pytest.raises((corpus.CorpusError, recordings.RecordingsError), match="has no header"):
        read(path)
