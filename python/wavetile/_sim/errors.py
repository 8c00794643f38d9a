"""The ways in which a run can fail. Each has its verdict, and the findings that led to it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar


@dataclass(frozen=True)
class Finding:
    """One thing that is wrong, or that the simulator lacks."""

    check: str
    file: str | None
    """None if no line of source is to blame, and then `line` is None too."""
    line: int | None
    message: str


class Failure(RuntimeError):
    verdict: ClassVar[str]
    """Its name in `wavetile sim --json`."""

    def __init__(self, message: str, findings: Sequence[Finding] = ()) -> None:
        super().__init__(message)
        self.findings = list(findings) or [Finding(self.verdict, None, None, message)]


class BuildError(Failure):
    """The code does not compile or link. Unless it is Unsupported, the error is the author's."""

    verdict = "compile-error"


class Unsupported(BuildError):
    """The code is real Ascend C that the simulator lacks."""

    verdict = "unsupported"


class Fault(Failure):
    """The code did something that the device would get wrong, or failed in its own way."""

    verdict = "fault"


class Limit(Fault):
    """A launch ran past the limit on instructions or on memory."""

    verdict = "limit"


class Mismatch(Failure, AssertionError):
    """The code ran, but a result differs from the golden one."""

    verdict = "mismatch"
