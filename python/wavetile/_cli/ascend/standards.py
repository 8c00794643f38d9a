"""Prints how results meet the vendor's standards, for `wavetile ascend check` and aclnn tests."""

from wavetile._reference import Array
from wavetile._standards import judge


def print_line(name: str, passes: bool, error: float) -> None:
    print(f"{'pass' if passes else 'FAIL'}  {error:7.1e}  {name}")


def print_verdict(name: str, *results: tuple[Array, Array]) -> bool:
    """Print one line, and return whether all pass. Each result is a pair: actual and exact."""
    verdicts, errors, *_ = zip(*(judge(*each) for each in results), strict=True)
    print_line(name, all(verdicts), max(errors))
    return all(verdicts)
