"""A test's results as one page, which needs no other file and runs no script."""

import base64
import html
import inspect
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import wavetile
from wavetile._files import check_destination, replacing
from wavetile._native import ArgumentError
from wavetile._sim.trace import LineCost, Trace
from wavetile._standards import CAP_ULPS, ECOSYSTEM_MISSES, LIMITS
from wavetile._workbench.cases import Case
from wavetile._workbench.results import Group, Outcome, Results

_STYLE = Path(__file__).with_name("report.css")
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
# As many as fit on a screen below their timeline.
_COSTLIEST_LINES = 8


class Markup(str):
    """HTML. Any other string is text, and `_tag` escapes it."""


def _tag(name: str, *children: object, **attributes: str) -> Markup:
    """An attribute's name may end in an underscore, as `class_` must."""
    fields = "".join(
        f' {key.rstrip("_")}="{html.escape(each)}"' for key, each in attributes.items()
    )
    if name in ("img", "meta"):
        return Markup(f"<{name}{fields}>")
    inner = "".join(x if isinstance(x, Markup) else html.escape(str(x)) for x in children)
    return Markup(f"<{name}{fields}>{inner}</{name}>")


def _table(headings: str, rows: Iterable[Iterable[object]]) -> Markup:
    """`headings` has bars between them, and a # before each whose column holds numbers."""
    columns = [(each.lstrip("#"), "number" * each.startswith("#")) for each in headings.split("|")]
    head = _tag("tr", *(_tag("th", heading, class_=kind) for heading, kind in columns))
    body = (
        _tag("tr", *(_tag("td", x, class_=kind) for x, (_, kind) in zip(row, columns, strict=True)))
        for row in rows
    )
    return _tag("div", _tag("table", _tag("thead", head), _tag("tbody", *body)), class_="scroll")


def _badge(words: str, passes: bool) -> Markup:
    return _tag("span", words, class_="badge pass" if passes else "badge fail")


def _bar(share: float) -> Markup:
    filled = _tag("span", style=f"width: {min(share, 1):.1%}")
    return _tag("span", _tag("span", filled, class_="bar"), f"{share:.0%}", class_="share")


def _error(error: float | None) -> str:
    return "" if error is None else f"{error:.1e}" if error else "0"


def _facts(results: Results) -> Markup:
    operator = results.operator
    checks = operator.checks
    arguments = ", ".join([*operator.inputs, *operator.attributes])
    only_case = results.outcomes[0].case if len(results.outcomes) == 1 else None
    facts = {
        "Operator": _tag("code", f"{operator.name}({arguments}) → {', '.join(operator.outputs)}"),
        "Simulated chip": f"{results.soc}, with auto-sync {'on' if checks.auto_sync else 'off'}",
        "Checks": ("All but " + ", ".join(checks.allow) if checks.allow else "All")
        + (", with the pedantic rules" if checks.pedantic else ""),
        "Command": _tag("code", results.command(only_case)),
        "Made": f"{datetime.now().astimezone():%Y-%m-%d %H:%M %Z}, wavetile {wavetile.__version__}",
    }
    return _tag("dl", *(x for k, v in facts.items() for x in (_tag("dt", k), _tag("dd", v))))


def _summary_row(group: Group) -> list[object]:
    count = len(group.outcomes)
    row: list[object] = [group.types, _badge(f"{group.passed} of {count}", group.passed == count)]
    row.append(_error(group.error))
    if group.timed is None:
        return [*row, "", "", ""]
    case, (launch,) = group.timed[0], group.timed[1].launches
    return [*row, case.shapes, f"{launch.microseconds:.2f}", launch.bottleneck]


def _problems(results: Results) -> Iterator[Markup]:
    if smallest := results.smallest_failure:
        yield _tag("h2", "The smallest failure")
        yield _tag("p", f"It is {smallest.case}.")
        yield _tag("pre", smallest.failure, class_="problem")
        yield _tag("p", "To repeat it: ", _tag("code", results.command(smallest.case)))
    if results.warnings:
        yield _tag("h2", "Warnings")
        yield _tag("ul", *(_tag("li", each) for each in results.warnings_in_words))


def _line_row(cost: LineCost, total: float) -> list[object]:
    lines = cost.file.read_bytes().splitlines() if cost.file.is_file() else []
    source = b"".join(lines[cost.line - 1 : cost.line]).decode(errors="replace").strip()
    place = f"{cost.file.name}:{cost.line}" if cost.line else ""
    share = _bar(cost.microseconds / total)
    # One call of a library's routine may be several kinds of work.
    code = _tag(
        "div",
        _tag("code", source),
        _tag("small", "" if cost.instruction in source else cost.instruction),
    )
    return [
        place,
        code,
        cost.pipe.replace(" ", "\N{NO-BREAK SPACE}"),
        f"{cost.microseconds:.2f}",
        share,
    ]


def _timeline(case: Case, trace: Trace) -> Iterator[Markup]:
    (launch,) = trace.launches
    chart = base64.b64encode(trace.render("chart.svg")).decode()
    busy = (_tag("li", _tag("b", x), _bar(share)) for x, share in launch.busy.items() if share)
    yield _tag(
        "h3", case.types, _tag("small", f"case {case.number}: {case.shapes} {case.settings}")
    )
    yield _tag("img", src=f"data:image/svg+xml;base64,{chart}", alt="The modelled timeline")
    yield _tag("ul", *busy, class_="busy")
    yield _table(
        "Costliest lines|Source|Pipe|#µs on a core|Share of the launch",
        (_line_row(cost, launch.microseconds) for cost in trace.lines[:_COSTLIEST_LINES]),
    )


def _case_row(outcome: Outcome) -> list[object]:
    case, launch = outcome.case, outcome.launch
    verdict = _badge(outcome.verdict, outcome.failure is None)
    inputs = _tag(
        "div",
        case.shapes,
        _tag("small", "; ".join(filter(None, (case.settings, case.purpose)))),
        _tag("div", outcome.failure or "", class_="reason"),
    )
    row = [case.number, verdict, inputs, _error(outcome.error)]
    if launch is None:
        return [*row, "", "" if outcome.failure else "no launch"]
    counts = (launch.vector_cores, "vector"), (launch.cube_cores, "cube")
    cores = ", ".join(f"{count} {kind}" for count, kind in counts if count)
    return [*row, cores, f"{launch.microseconds:.2f}"]


def _cases(group: Group) -> Markup:
    headings = "#Case|Verdict|Inputs|#Largest error|#Cores|#Modelled µs"
    summary = _tag("summary", f"{group.types}: {group.passed} of {len(group.outcomes)} pass")
    return _tag("details", summary, _table(headings, map(_case_row, group.outcomes)), open="")


def _method(results: Results) -> Iterator[Markup]:
    yield _tag(
        "p",
        "Each result is compared with the golden function's, which gets the same inputs, with "
        "floats as float64. An error is absolute for a value below 1, and relative for a larger "
        "one. Integers must be equal. Floats must meet both of the vendor's standards. By CANN's, "
        f"{1 - ECOSYSTEM_MISSES:.0%} of the elements are within atol + rtol * |golden|, and none "
        f"is off by more than the cap or {CAP_ULPS} ulp. By AscendOpTest's, one figure is both the "
        "tolerance and the share of the elements that may miss it.",
    )
    rows = ([name, *(f"{limit:.3g}" for limit in limits)] for name, limits in LIMITS.items())
    yield _table("Type|#rtol|#atol|#Cap|#AscendOpTest", rows)
    if ranges := results.plan.ranges:
        words = (f"{name} from {low:g} to {high:g}" for name, (low, high) in ranges.items())
        yield _tag("p", f"Ranges of values: {', '.join(words)}.")
    with suppress(OSError, TypeError):  # A built-in function has no source.
        file = results.golden.file
        source = file.read_text("utf-8", "replace") if file else None
        yield _tag("pre", source or inspect.getsource(results.golden.function))


def _body(results: Results) -> Iterator[Markup]:
    smallest = results.smallest_failure
    verdict = _badge(smallest.verdict if smallest else "pass", smallest is None)
    yield _tag("h1", results.operator.name, verdict)
    yield _tag("p", f"{results.tally}.", class_="tally")
    yield _tag(
        "p",
        _tag("b", "No device ran. "),
        "The results come from wavetile's simulator, and every time is a model's. Neither was "
        "measured on an NPU, and the vendor's compiler has not built this code.",
        class_="notice",
    )
    yield _facts(results)
    yield _tag("h2", "Summary")
    yield _table(
        "Types|Cases that pass|#Largest error|Largest case|#Modelled µs|Bottleneck",
        map(_summary_row, results.groups),
    )
    yield from _problems(results)
    if timed := [group.timed for group in results.groups if group.timed]:
        yield _tag("h2", "Modelled timelines")
        yield from (_tag("section", *_timeline(*each)) for each in timed)
    yield _tag("h2", "Cases")
    yield from map(_cases, results.groups)
    yield _tag("h2", "How results are judged")
    yield from _method(results)


def check_report_path(path: Path) -> None:
    """Call it before the test. The rule on the ending keeps a slip from replacing a source."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise ArgumentError(f"the report is {path}; it must end in .html")
    check_destination(path)


def write_report(path: Path, results: Results) -> None:
    head = _tag(
        "head",
        _tag("meta", charset="utf-8"),
        _tag("meta", **{"http-equiv": "Content-Security-Policy"}, content=_POLICY),
        Markup('<meta name="viewport" content="width=device-width, initial-scale=1">'),
        _tag("title", f"{results.operator.name}: simulated test report"),
        _tag("style", Markup(_STYLE.read_text("utf-8"))),
    )
    page = _tag("html", head, _tag("body", _tag("main", *_body(results))), lang="en")
    with replacing(path) as file:
        file.write(f"<!DOCTYPE html>\n{page}\n".encode(errors="backslashreplace"))
