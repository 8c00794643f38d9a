"""Runs an operator's cases, and compares each result with the golden one."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import groupby
from typing import Any

import numpy as np
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from wavetile import _native
from wavetile._frameworks import NumpyArray
from wavetile._native import ArgumentError
from wavetile._sim.definition import DYNAMIC
from wavetile._sim.errors import Failure, Fault, Finding, Limit, Mismatch
from wavetile._sim.loaded_operator import Operator
from wavetile._sim.process import recording
from wavetile._sim.trace import Trace
from wavetile._standards import judge
from wavetile._workbench.cases import Case, Plan
from wavetile._workbench.golden import Golden, GoldenError
from wavetile._workbench.results import Group, Outcome, Results


def _number(value: Any) -> str:
    """Nine digits tell any two float32 apart."""
    plain = np.asarray(value).item()
    return str(plain) if isinstance(plain, int) else f"{plain:.9g}"


def _compare(
    name: str, actual: NumpyArray, exact: NumpyArray, inputs: Mapping[str, Any]
) -> tuple[float, str | None]:
    """Return the largest error, and what is wrong, if anything is."""
    if actual.shape != exact.shape:
        shapes = f"{list(actual.shape)}, but the golden one has {list(exact.shape)}"
        return np.inf, f"{name} has the shape {shapes}"
    if np.iscomplexobj(exact) and not np.iscomplexobj(actual):
        return np.inf, f"{name} is real, but the golden one is complex"
    judgement = judge(actual, exact)
    if judgement.passes:
        return judgement.error, None
    index = np.unravel_index(judgement.worst, actual.shape)
    place = f"[{', '.join(map(str, index))}]" if index else ""
    verb = "is" if judgement.misses == 1 else "are"
    lines = [
        f"{judgement.misses} of {actual.size} elements of {name} {verb} {judgement.broken_rule}",
        f"{name}{place} is {_number(actual[index])}, and should be {_number(exact[index])}",
    ]
    # For an element-wise operator, these are what that element was computed from.
    alike = [
        f"{each}{place} is {_number(array[index])}"
        for each, array in inputs.items()
        if isinstance(array, np.ndarray) and array.shape == actual.shape
    ]
    if alike:
        lines.append(f"In the input, {' and '.join(alike)}")
    return judgement.error, "\n".join(lines)


def _run_case(results: Results, case: Case) -> tuple[float, list[str]]:
    """Return the largest error, and what is wrong with the outputs."""
    operator = results.operator
    definition = operator.definition
    arrays = case.inputs(definition, results.plan.ranges)
    inputs = dict(zip(operator.inputs, arrays, strict=True))
    expected = results.golden.outputs(definition, arrays, case.attributes, str(case))
    shapes = {
        name: [each.shape for each in own]
        for name, own in zip(operator.outputs, expected, strict=True)
    }
    found = operator.run(case.signature, inputs | case.attributes, shapes)
    largest, wrong, exceeds = 0.0, [], results.groups[-1].exceeds_tolerance
    for output, actual, exact in zip(definition.outputs, found, expected, strict=True):
        if len(actual) != len(exact):
            wrong.append(f"{output.name} has {len(actual)} tensors, but golden gives {len(exact)}")
        for index, pair in enumerate(zip(actual, exact, strict=False)):
            name = f"{output.name}_{index}" if output.option == DYNAMIC else output.name
            error, words = _compare(name, *pair, inputs)
            largest = max(largest, error)
            wrong += [words] if words else []
            if pair[0].size and not (words or exceeds.get(output.name)):
                exceeds[output.name] = not judge(np.zeros_like(pair[0]), pair[1]).passes
    return largest, wrong


def _add_case(results: Results, case: Case, is_quiet: bool) -> None:
    records: list[bytes] = []
    error: float | None = None
    failure: Failure | None = None
    try:
        with recording.changed(records=records, is_quiet=is_quiet):
            error, wrong = _run_case(results, case)
        if wrong:
            findings = [Finding(Mismatch.verdict, None, None, each) for each in wrong]
            failure = Mismatch("\n".join(wrong), findings)
    except Fault as fault:
        failure = type(fault)(str(fault), fault.findings)  # Its traceback would keep the arrays.
    trace = Trace(_native.Trace(results.soc, b"".join(records)))
    launch = next(iter(trace.launches), None)
    group = results.groups[-1]
    group.outcomes.append(Outcome(case, failure, error, launch))
    if launch and (group.timed is None or case.elements > group.timed[0].elements):
        group.timed = case, trace


@contextmanager
def _progress_bar(name: str, total: int, is_shown: bool) -> Iterator[Callable[[], None]]:
    """Yield the function that counts a case."""
    with Progress(
        *Progress.get_default_columns()[:2],
        MofNCompleteColumn(),
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
        disable=not (is_shown and sys.stderr.isatty()),
    ) as progress:
        task = progress.add_task(name, total=total)
        yield lambda: progress.advance(task)


def _chosen(plan: Plan, number: int | None) -> list[Case]:
    if number is None:
        return plan.cases
    if type(number) is not int or not 1 <= number <= len(plan.cases):
        raise ArgumentError(f"there is no case {number!r}; they go from 1 to {len(plan.cases)}")
    return [plan.cases[number - 1]]


def _blind_spots(group: Group) -> Iterator[str]:
    """Why a group that passes may prove little."""
    if group.passed < len(group.outcomes):
        return
    if group.timed is None:
        yield f"{group.types} has only empty outputs, so its kernel never ran"
    for name, exceeds in group.exceeds_tolerance.items():
        if not exceeds:
            yield f"in {group.types}, {name} is so small that zeros would pass; see RANGES"


def run_cases(
    operator: Operator,
    golden: Golden,
    number: int | None = None,
    on_group: Callable[[Group], None] = lambda group: None,
) -> Results:
    """Run all the cases, or the one of that `number`, which alone shows what the code prints.

    A case that fails is only recorded. `on_group` is called as each combination of types ends.
    """
    plan = Plan(operator.definition, golden)
    cases, is_whole = _chosen(plan, number), number is None
    has_hung = False
    results = Results(operator, golden, plan, _native.simulated_soc(None))
    warnings: list[Finding] = []

    def warn(*reasons: str) -> None:
        warnings.extend(Finding("not-tested", None, None, each) for each in reasons if is_whole)

    warn(*plan.left_out)
    with (
        recording.changed(warnings=warnings),
        _progress_bar(operator.name, len(cases), is_whole) as count,
    ):
        for types, members in groupby(cases, lambda case: case.types):
            results.groups.append(group := Group(types))
            for case in members:
                try:
                    _add_case(results, case, is_whole)
                except GoldenError:
                    if not (is_whole and case.is_degenerate):
                        raise
                    warn(f"the {case.purpose} cases are not run, since golden raises an exception")
                    continue
                finally:
                    count()
                # An endless loop would cost as much again in every case that is left.
                if has_hung := isinstance(group.outcomes[-1].failure, Limit):
                    break
            warn(*_blind_spots(group))
            on_group(group)
            if has_hung:
                break
    # Every case that reaches a line repeats its warning.
    places = {(each.check, each.file or each.message, each.line): each for each in warnings[::-1]}
    results.warnings = list(places.values())[::-1]
    recording.add_warnings(results.warnings)
    for each in results.warnings_in_words if is_whole else ():
        print(f"wavetile: warning: {each}", file=sys.stderr)
    return results
