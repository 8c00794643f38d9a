"""The runner that `wavetile ascend check` and `make gpu-check` share."""

import io
import os
import select

import pytest

from wavetile._cli.step_runner import PASSED, Report


@pytest.mark.parametrize(
    ("script", "verdict"),
    [
        ("true", PASSED),
        ("exit 3", "FAILED with status 3"),
        ("kill -KILL $$", "FAILED on signal 9"),
    ],
)
def test_the_verdict_says_how_a_command_ended(script, verdict):
    assert Report(io.StringIO()).run(["sh", "-c", script], 60) == verdict


def test_output_is_printed_and_kept_even_if_it_is_not_utf8(tmp_path, capsys):
    text = io.StringIO()
    (tmp_path / "here").touch()
    command = ["sh", "-c", r"ls; echo $WORD >&2; printf 'a\377'"]
    environment = {**os.environ, "WORD": "too long"}
    Report(text, width=4).run(command, None, environment=environment, folder=tmp_path)
    assert text.getvalue() == capsys.readouterr().out == "here\ntoo \na\N{REPLACEMENT CHARACTER}\n"


@pytest.fixture
def with_child(tmp_path):
    """A command whose child sleeps. The test fails if that child outlives it."""
    os.mkfifo(fifo := tmp_path / "fifo")
    reader = os.open(fifo, os.O_RDONLY | os.O_NONBLOCK)
    yield ["sh", "-c", '(exec 3> "$0"; echo started; sleep 60; echo survived >&3) & wait', fifo]
    has_ended = select.select([reader], [], [], 20)[0] and os.read(reader, 99) == b""
    os.close(reader)
    assert has_ended


def test_the_time_limit_ends_a_commands_children_too(with_child):
    assert Report(io.StringIO()).run(with_child, 2) == "FAILED: ran out of time after 2 s"


def test_an_interruption_ends_them_too(with_child):
    class Interrupting(io.StringIO):
        def flush(self):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Report(Interrupting()).run(with_child, None)
