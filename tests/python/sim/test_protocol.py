"""What JSON cannot say directly still passes between the driver and an operator's programs."""

import os
import shutil
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import wavetile as wt
from wavetile._cli import main

pytestmark = pytest.mark.usefixtures("build_cache")
ECHO = Path(__file__).parent / "operators/echo_attributes"
load = cache(wt.sim.load)

NAN, INFINITY, MINUS_INFINITY, MINUS_ZERO = 0x7FC00000, 0x7F800000, 0xFF800000, 0x80000000
# A quote, a backslash, a control character, UTF-8, and GBK.
AWKWARD_BYTES = b'"\\\x01' + "核".encode() + "核".encode("gbk")


def echoed(*words):
    """The first two say that the tiling key and the TCubeTiling reached the kernel."""
    return [1, 77, *(word % 2**64 for word in words), *[0] * (32 - len(words))]


def test_the_defaults_reach_the_host_code():
    assert load(ECHO)().tolist() == echoed(-(2**63), MINUS_INFINITY, 1, 0xFF, ord("\n"), NAN)


def test_attributes_keep_every_bit():
    integers = [-(2**63), 2**53 + 1, -1]
    words = load(ECHO)(
        integer=2**63 - 1,
        number=np.nan,
        flag=False,
        text=os.fsdecode(AWKWARD_BYTES),
        integers=integers,
        numbers=[np.inf, -1e300, -0.0, 2**-149, 0.1],
        flags=[True, False, True],
    )
    numbers = INFINITY, MINUS_INFINITY, MINUS_ZERO, 1, 0x3DCCCCCD
    assert words.tolist() == echoed(2**63 - 1, NAN, 0, *AWKWARD_BYTES, *integers, *numbers, 1, 0, 1)


def test_the_command_takes_the_same_values_as_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savez("in.npz")
    settings = f"integer={2**53 + 1}", "number=inf", "text=", "numbers=nan,-inf", "flags=false,1"
    options = [f"--attr={each}" for each in settings]
    assert main(["sim", str(ECHO), "in.npz", "out.npz", *options]) == 0
    expected = echoed(2**53 + 1, INFINITY, 1, NAN, MINUS_INFINITY, 0, 1)
    assert np.load("out.npz")["words"].tolist() == expected


@pytest.mark.parametrize("named", [{"integer": 2**63}, {"integers": [1.5]}, {"text": "\ud800"}])
def test_a_value_that_cannot_be_sent_is_refused(named):
    with pytest.raises(wt.ArgumentError, match=f"{next(iter(named))} is .*; it must be a"):
        load(ECHO)(**named)


def test_paths_and_messages_need_not_be_utf8(tmp_path):
    folder = shutil.copytree(ECHO, tmp_path / os.fsdecode("算子".encode("gbk")))
    text = os.fsdecode(AWKWARD_BYTES)
    with pytest.raises(wt.sim.Fault) as raised:
        load(folder)(text=text, action="refuse")
    assert f"{folder}/op_host/echo_attributes.cpp:" in str(raised.value)
    assert str(raised.value).endswith(text)


def test_host_code_that_exits_does_not_pass_for_an_answer():
    with pytest.raises(wt.sim.Fault, match="exited with status 0"):
        load(ECHO)(action="exit")
