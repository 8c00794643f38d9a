"""One step of `wavetile ascend check`, whose exit status says whether it passed."""

import sys
from collections.abc import Callable
from functools import partial

from wavetile._cli.ascend import graph, precision, pytorch, speed
from wavetile._cli.ascend.acl import Device
from wavetile._cli.errors import CommandError


def _passes(step: str, *options: str) -> bool:
    if step == "pytorch":
        return pytorch.check()
    on_device: dict[str, Callable[[Device], bool]] = {
        "precision": precision.check,
        "speed": partial(speed.check, is_quick="--quick" in options),
        "graph": graph.check,
    }
    with Device() as device:
        return on_device[step](device)


if __name__ == "__main__":
    try:
        sys.exit(0 if _passes(*sys.argv[1:]) else 1)
    except (CommandError, OSError) as error:
        sys.exit(str(error))
