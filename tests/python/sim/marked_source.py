"""Builds a source whose comments say what must be found on each line."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from wavetile._sim import preludes
from wavetile._sim.build import Builder, TranslationUnit
from wavetile._sim.errors import BuildError

START = '#include "acl/acl.h"\n#include "kernel_operator.h"\nusing namespace AscendC;\n'
# The default compiler, and Clang too if it is there. Each has its own messages and its own dump.
COMPILERS = [
    "",
    pytest.param(
        "clang++", marks=pytest.mark.skipif(not shutil.which("clang++"), reason="no clang++")
    ),
]


def build(code: str, *, name="main.asc", include=(), **options) -> tuple[Builder, Path]:
    Path(name).write_text(START + code)
    builder = Builder(name, include, [], **options)
    return builder, builder.build([TranslationUnit(Path(name), preludes.PROGRAM)])


def refusal(code: str, **options) -> BuildError:
    with pytest.raises(BuildError) as caught:
        build(code, **options)
    return caught.value


def output(program: Path) -> str:
    environment = {"WAVETILE_SIM_REPORTS": str(Path.cwd()), "WAVETILE_SIM_PEDANTIC": "0"}
    done = subprocess.run([program], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, [path.read_text() for path in Path().glob("fault.json")]
    return done.stdout


def assert_marks(code: str, findings) -> None:
    """A line that ends in `// check: pattern` must have such a finding, and no other line any."""
    marks = {
        number: found.groups()
        for number, line in enumerate((START + code).split("\n"), 1)
        if (found := re.search(r"// ([a-z-]+): (.*)", line))
    }
    missed = {
        number: mark
        for number, mark in marks.items()
        if not any(
            (each.line, each.check) == (number, mark[0]) and re.search(mark[1], each.message)
            for each in findings
        )
    }
    false = [each for each in findings if marks.get(each.line, [None])[0] != each.check]
    assert not missed, missed
    assert not false, false
