"""The cache of builds, and the compiler's processes."""

import os
import signal
import threading
import time
from pathlib import Path

import pytest
from marked_source import build, output

from wavetile._sim import cache
from wavetile._sim.compiler import Compiler, CompilerError


@pytest.fixture(autouse=True)
def _in_a_folder(build_cache, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_killed_linkers_output_is_not_kept(monkeypatch):
    code = 'int main() { std::printf("linked"); }'
    run = Compiler.run

    def dying(self, *arguments, text=""):
        if "-no-pie" in arguments:
            Path(arguments[-1]).write_text("half a program")
            self._command = ["sh", "-c", "kill -9 $$"]
        return run(self, *arguments, text=text)

    with monkeypatch.context() as patch, pytest.raises(CompilerError, match="did not finish"):
        patch.setattr(Compiler, "run", dying) or build(code)
    assert output(build(code)[1]) == "linked"


@pytest.mark.long
def test_only_a_debug_build_names_the_local_variables():
    code = "__global__ void kernel() { int tiles_left = 3; } int main() {}"
    assert b"tiles_left" not in build(code)[1].read_bytes()
    assert b"tiles_left" in build(code, debug=True)[1].read_bytes()


@pytest.mark.parametrize("exception", [KeyboardInterrupt, SystemExit])
def test_an_interruption_ends_the_build_and_the_compilers_children(exception, monkeypatch):
    Path("slow").write_text("sleep 60 & echo $! >> children; wait")
    monkeypatch.setenv("CXX", "sh slow")

    def interrupt():
        while not Path("children").exists():
            time.sleep(0.01)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)

    def handle(*_):
        raise exception

    earlier, start = signal.signal(signal.SIGUSR1, handle), time.monotonic()
    threading.Thread(target=interrupt, daemon=True).start()
    try:
        with pytest.raises(exception):
            build("int main() {}")
    finally:
        signal.signal(signal.SIGUSR1, earlier)
    # The children hold the compiler's output open, so the build could not end before them.
    assert time.monotonic() - start < 30


def test_the_least_recently_used_entries_go_first_but_none_that_is_in_use(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    files = {letter: cache.text_file(letter * 1000, "file") for letter in "abcd"}
    for hours, letter in enumerate("cba", 1):
        os.utime(files[letter].parent, (0, time.time() - 3600 * hours))
    cache.text_file("a" * 1000, "file")
    for limit, kept in ((4000, "abcd"), (3000, "acd"), (0, "ad")):
        monkeypatch.setattr(cache, "LIMIT_BYTES", limit)
        cache.trim()
        assert "".join(letter for letter, path in files.items() if path.exists()) == kept
