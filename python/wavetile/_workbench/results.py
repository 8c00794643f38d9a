"""What a test found, and the words for it."""

import os
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from wavetile._sim.diagnostics import located
from wavetile._sim.errors import Failure, Finding
from wavetile._sim.loaded_operator import Operator
from wavetile._sim.trace import Launch, Trace
from wavetile._workbench.cases import Case, Plan
from wavetile._workbench.golden import Golden

# The settings that change a result, and that no option of the command stands for.
_VARIABLES = "WAVETILE_SIM_INEXACT_ULPS", "WAVETILE_SIM_ALLOW_UNWRITTEN"
# The chip that a command simulates if nothing names another.
_DEFAULT_SOC = "Ascend910B1"


@dataclass(frozen=True)
class Outcome:
    """How one case went."""

    case: Case
    failure: Failure | None
    error: float | None
    """The largest of any output, or None if nothing could be compared."""
    launch: Launch | None
    """None if the outputs are empty, or the launch did not finish."""

    @property
    def verdict(self) -> str:
        return self.failure.verdict if self.failure else "pass"


@dataclass
class Group:
    """The cases of one combination of types."""

    types: str
    outcomes: list[Outcome] = field(default_factory=list)
    timed: tuple[Case, Trace] | None = None
    """The largest case whose launch finished."""
    exceeds_tolerance: dict[str, bool] = field(default_factory=dict)
    """For each output that has had elements, whether zeros would have failed a case."""

    @property
    def passed(self) -> int:
        return sum(each.failure is None for each in self.outcomes)

    @property
    def error(self) -> float:
        return max((each.error or 0 for each in self.outcomes), default=0)

    def __str__(self) -> str:
        words = f"{self.passed} of {len(self.outcomes)} pass, largest error {self.error:.1e}"
        if self.timed:
            case, (launch,) = self.timed[0], self.timed[1].launches
            words += f"; case {case.number} is modelled at {launch.microseconds:.2f} us"
            words += f" ({launch.bottleneck})"
        return f"{self.types}: {words}"


@dataclass(repr=False)
class Results:
    """What `Operator.test` found. `str` gives a line for each combination of types."""

    operator: Operator
    golden: Golden
    plan: Plan
    soc: str
    groups: list[Group] = field(default_factory=list)
    warnings: list[Finding] = field(default_factory=list)

    @property
    def outcomes(self) -> list[Outcome]:
        return [outcome for group in self.groups for outcome in group.outcomes]

    @property
    def failures(self) -> list[Outcome]:
        """With the smallest first."""
        failed = (each for each in self.outcomes if each.failure)
        return sorted(failed, key=lambda each: each.case.elements)

    @property
    def smallest_failure(self) -> Outcome | None:
        return next(iter(self.failures), None)

    @property
    def warnings_in_words(self) -> list[str]:
        """A check's message has its line already, and the compiler's does not."""
        return [
            each.message if (each.file or "") in each.message else located(each) + each.message
            for each in self.warnings
        ]

    @property
    def tally(self) -> str:
        failed, ran, planned = len(self.failures), len(self.outcomes), len(self.plan.cases)
        words = f"{failed} of {ran} cases fail" if failed else f"{ran} of {ran} cases pass"
        return words if ran == planned else f"{words}, and {planned - ran} were not run"

    def _options(self) -> Iterator[str]:
        options = self.operator.options
        checks = options.checks
        if options.name:
            yield from ("--operator", options.name)
        if self.soc != _DEFAULT_SOC or "WAVETILE_SIM_SOC" in os.environ:
            yield from ("--soc", self.soc)
        for check in checks.allow:
            yield from ("--allow", check)
        if checks.pedantic:
            yield "--pedantic"
        if checks.auto_sync is not None:
            yield from ("--auto-sync", "on" if checks.auto_sync else "off")
        if checks.limit:
            yield from ("--limit", str(checks.limit))
        yield from (f"-I{folder}" for folder in options.include)
        yield from (f"-D{macro}" for macro in options.define)

    def command(self, case: Case | None = None) -> str:
        """What repeats the test, or one case of it, in the same working directory."""
        if self.golden.file is None:
            return f"operator.test(..., case={case.number})" if case else "operator.test(...)"
        folder, golden = (
            f"./{path}" if str(path).startswith("-") else str(path)
            for path in (self.operator.options.folder, self.golden.file)
        )
        words = ["wavetile", "sim", folder, "--test", golden, *self._options()]
        if case:
            words += ["--case", str(case.number)]
        variables = [f"{name}={os.environ[name]}" for name in _VARIABLES if name in os.environ]
        return shlex.join([*variables, *words])

    def failure(self) -> Failure:
        """The smallest failing case's kind of exception, with the findings of all that fail."""
        smallest = self.failures[0]
        message = f"{smallest.case}:\n  " + str(smallest.failure).replace("\n", "\n  ")
        if len(self.outcomes) > 1:
            message = f"{self.tally}. The smallest is {message}"
            message += f"\nTo repeat it: {self.command(smallest.case)}"
        findings = [
            replace(finding, message=f"{each.case}: {finding.message}")
            for each in self.failures
            for finding in (each.failure.findings if each.failure else ())
        ]
        assert smallest.failure
        return type(smallest.failure)(message, findings)

    def __str__(self) -> str:
        return "\n".join([*map(str, self.groups), f"{self.operator.name}: {self.tally}"])
