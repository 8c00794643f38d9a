"""Puts a built package where CANN will find it, and changes no other vendor's.

The vendor's installer would set the mode of everything under `vendors`: to 750, which locks other
users out, or with --install-for-all to 755, which opens what was private. So it only unpacks into a
folder of ours, and this does the rest.
"""

import os
import re
import shlex
import shutil
import tempfile
from pathlib import Path

from wavetile._cli.ascend.package import NAME

# The package holds nothing private, and every user of a CANN loads what its list names.
_PACKAGE_MODE = 0o755
_LIST_MODE = 0o644


def _list_of_vendors(opp: Path) -> Path:
    return opp / "vendors/config.ini"


def _is_visible(path: Path) -> bool:
    """Path.exists raises inside a folder that may not be searched."""
    return os.access(path, os.F_OK)


def first_unwritable(opp: Path, is_inside_cann: bool) -> Path | None:
    """What would stop an installation into `opp`, so that it can be said before a long build."""
    vendors = opp / "vendors"
    nearest = next(each for each in (vendors, *vendors.parents) if _is_visible(each))
    needed = [nearest, vendors / NAME, *([_list_of_vendors(opp)] if is_inside_cann else [])]
    denied = (each for each in needed if _is_visible(each) and not os.access(each, os.W_OK))
    return next(denied, None)


def _script(package: Path) -> str:
    folders = {"ASCEND_CUSTOM_OPP_PATH": package, "LD_LIBRARY_PATH": package / "op_api/lib"}
    return "".join(
        f"export {name}={shlex.quote(str(folder))}${{{name}:+:${name}}}\n"
        for name, folder in folders.items()
    )


def place(unpacked: Path, opp: Path) -> Path:
    """Copy the package into `opp`, and return the script that makes CANN look there.

    An earlier one is replaced only once the copy is complete.
    """
    vendors = opp / "vendors"
    if not vendors.exists():
        vendors.mkdir(parents=True)
        shutil.copymode(opp, vendors)
    package, script = vendors / NAME, Path("bin/set_env.bash")
    with tempfile.TemporaryDirectory(prefix=".wavetile-", dir=vendors) as folder:
        copy = Path(shutil.copytree(unpacked, Path(folder, "new"), symlinks=True))
        for each in (copy, *copy.rglob("*")):
            if not each.is_symlink():
                each.chmod(_PACKAGE_MODE)
        (copy / script).write_bytes(os.fsencode(_script(package)))
        if os.path.lexists(package):
            package.rename(Path(folder, "old"))
        copy.rename(package)
    return package / script


def register(opp: Path) -> None:
    """Put the package first in CANN's own list of those that it loads."""
    path = _list_of_vendors(opp)
    if not path.exists():
        path.touch()
        path.chmod(_LIST_MODE)
    text = path.read_text("utf-8")
    line = re.search(r"^[ \t]*load_priority[ \t]*=(.*)\n?", text, re.MULTILINE)
    others = [each for each in re.findall(r"[^,\s]+", line[1] if line else "") if each != NAME]
    start, end = line.span() if line else (0, 0)
    # It is written in place, to keep its owner and mode.
    path.write_text(
        f"{text[:start]}load_priority={','.join([NAME, *others])}\n{text[end:]}", "utf-8"
    )
