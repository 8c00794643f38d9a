"""Runs a built program in gdb. stop_at_fault.gdb is the part that runs inside gdb."""

import json
import shlex
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

_SCRIPT = Path(__file__).with_name("stop_at_fault.gdb")


class Closed(RuntimeError):
    """The author left gdb while the program was still running."""


def require() -> None:
    if shutil.which("gdb") is None:
        raise FileNotFoundError("--gdb needs gdb, which is not installed")


def run(
    command: Sequence[str],
    stdin: bytes | None,
    environment: Mapping[str, str],
    folder: Path,
    sources: Sequence[Path],
) -> dict[str, Any]:
    """Return how the last run ended: with a "status", at a "finding", or with neither.

    `folder` is shared with the program, and `sources` are the files whose frames are the author's.
    """
    arguments = shlex.join(command[1:])
    if stdin is not None:
        (folder / "request.json").write_bytes(stdin)
        arguments += f" < {shlex.quote(str(folder / 'request.json'))}"
    setup = {"arguments": arguments, "sources": [str(each.resolve()) for each in sources]}
    (folder / "debugger.json").write_text(json.dumps(setup))
    ending = folder / "ending.json"
    ending.write_text("{}")
    sys.stdout.flush()
    # Ctrl-C is for gdb. Unlike SIG_IGN, a handler is not inherited.
    earlier = signal.signal(signal.SIGINT, lambda number, frame: None)
    try:
        subprocess.run(
            ["gdb", "-q", "-x", _SCRIPT, "-ex", "run", command[0]],
            # gdb starts the program through $SHELL, and the arguments are quoted for this one.
            env={**environment, "WAVETILE_SIM_DEBUGGED": "1", "SHELL": "/bin/sh"},
        )
    finally:
        signal.signal(signal.SIGINT, earlier)
    fields: dict[str, Any] = json.loads(ending.read_text())
    return fields
