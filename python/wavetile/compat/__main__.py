"""Runs an unedited script with stand-ins for the transducer libraries that are not installed."""

import argparse
import runpy
import sys
from importlib.util import find_spec
from pathlib import Path

from wavetile.compat import install


def main() -> None:
    parser = argparse.ArgumentParser("python -m wavetile.compat", description=__doc__)
    parser.add_argument("-m", dest="is_module", action="store_true", help="the script is a module")
    parser.add_argument("script", help="a Python file, followed by its own arguments")
    # All that follows the script's name is its own, and argparse would drop a `--` there.
    end = next((i for i, x in enumerate(sys.argv) if i and not x.startswith("-")), len(sys.argv))
    options = parser.parse_args(sys.argv[1 : end + 1])
    sys.argv[:] = sys.argv[end:]
    if options.is_module:
        if find_spec(options.script.partition(".")[0]) is None:
            parser.error(f"there is no module {options.script}")
        install()
        runpy.run_module(options.script, run_name="__main__", alter_sys=True)
    elif Path(options.script).is_file():
        sys.path[0] = str(Path(options.script).resolve().parent)  # As Python itself would.
        install()
        runpy.run_path(str(Path(options.script).absolute()), run_name="__main__")
    else:
        parser.error(f"there is no file {options.script}")


if __name__ == "__main__":
    main()
