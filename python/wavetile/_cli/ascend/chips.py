"""Decides which families of chips the kernels are compiled for."""

import argparse
import ctypes
from collections.abc import Callable, Sequence

from wavetile._cli.errors import CommandError

# As CANN's build names Atlas A2 and A3. src/ascend/acl.cpp must agree.
FAMILIES = ("ascend910b", "ascend910_93")


def _family_of(chip: str) -> str | None:
    # With no digit after it, Ascend910B is a first-generation chip.
    if chip == "Ascend910B":
        return None
    return next((each for each in FAMILIES if chip.lower().startswith(each)), None)


def named_family(name: str) -> str:
    """The family of what --soc names, which may be a chip or a family."""
    if family := _family_of(name):
        return family
    raise argparse.ArgumentTypeError(
        f"there are no kernels for {name}; name an Atlas A2 or A3 chip, such as Ascend910B3,"
        f" or a family: {' or '.join(FAMILIES)}"
    )


def _present_chip() -> str | None:
    try:
        runtime = ctypes.CDLL("libascendcl.so")
    except OSError:  # It needs the driver, which a machine that only builds may lack.
        return None
    runtime.aclrtGetSocName.restype = ctypes.c_char_p
    name: bytes | None = runtime.aclrtGetSocName()
    return None if name is None else name.decode()


def choose_families(named: Sequence[str] | None, say: Callable[[str], None]) -> Sequence[str]:
    if named:
        return sorted(set(named))
    chip = _present_chip()
    if chip is None:
        say("No NPU was found, so this is for both Atlas A2 and A3. --soc would halve the work.")
        return FAMILIES
    if family := _family_of(chip):
        return [family]
    raise CommandError(
        f"there are kernels for Atlas A2 and A3, and none for this {chip}, where tensors use the"
        " torch back end; to build for another machine, name its chip with --soc"
    )
