"""Finds what the vendor's compiler refuses in the code that a kernel reaches.

The host's compiler has already resolved overloads, instantiated templates and folded constants, so
the rules look at its dump. The source is read only for what a dump leaves out.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache

from wavetile._sim import headers, symbols
from wavetile._sim.call_graph import CallGraph, Function, Operation
from wavetile._sim.compiler_messages import Message
from wavetile._sim.errors import Finding
from wavetile._sim.source_text import Place, SourceText

CHECK = "device-code"
# They tell implicit conversions, which the vendor's compiler allows, from casts.
PRAGMAS = "".join(
    f'#pragma GCC diagnostic warning "-W{name}"\n' for name in ("conversion", "double-promotion")
)
_STACK_BYTES = 32768

# sqrt, abs, min and max are built into the vendor's compiler.
_MATHS = """
    acos acosh asin asinh atan atan2 atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 floor fmod
    frexp hypot ldexp lgamma llrint llround log log10 log1p log2 lrint lround modf nearbyint pow
    remainder rint round sin sinh tan tanh tgamma trunc
"""
_NO_MATHS = "a kernel has no maths library; use the vector routines"
_NO_HEAP = "a kernel has no heap"
_NO_LIBRARY = "a kernel cannot use the host's library"
_NO_EXCEPTIONS = "a kernel has no exceptions"
_NO_RTTI = "a kernel has no run-time type information"
_HOST_ONLY = (
    (rf"(?:{'|'.join(_MATHS.split())})[fl]?", _NO_MATHS),
    (r"_Z(?:nw|na|dl|da)(?!.*mPv$)(?!PvS_$).*|malloc|calloc|realloc|aligned_alloc|free", _NO_HEAP),
    (r"__cxa_(?:throw|rethrow|begin_catch)", _NO_EXCEPTIONS),
    (r"__dynamic_cast", _NO_RTTI),
    (r"_ZN?K?S[tsoid](?!9terminate|21__glibcxx_assert).*|s?rand|exit|time|clock", _NO_LIBRARY),
    (r"f(?:open|close|read|write|flush|printf|puts|putc)|sn?printf", _NO_LIBRARY),
)
# These are constexpr in C++20, but host functions in the vendor's C++17.
_ALGORITHMS = re.compile(
    r"std::(?:\w*sort|accumulate|inner_product|partial_sum|iota|transform|reverse|rotate|unique"
    r"|(?:find|count|copy|fill)(?:_if|_n)?|nth_element|(?:lower|upper)_bound|binary_search)"
)
_STATEMENTS = {"__cxa_throw": "throw", "__cxa_rethrow": "throw", "__cxa_begin_catch": "catch"}
_BFLOAT16_TO_FLOAT = "_ZNK8wavetile3sim11NarrowFloatILi7EEcvfEv"
_FLOAT = r"(?:float|float32_t)"
_UNSIGNED = r"(?:(?:std::)?(?:uint(?:32|64)_t|size_t)|unsigned(?: int| long)*)"
_POINTER = r"\s*(?:const\s+)?(?:void|float|half|bfloat16_t|char|int|u?int\d+_t)\s*\*\s*"

Problem = tuple[Place, str]


def type_aliases(source: SourceText) -> dict[str, str]:
    """The author's names for arithmetic types, where a name has only one meaning."""
    code = "".join(part for parts in source.authors_lines.values() for _, part in parts)
    pairs = re.findall(r"\busing\s+(\w+)\s*=\s*([^;]+?)\s*;", code)
    pairs += [(name, kind) for kind, name in re.findall(r"\btypedef\s+([^;]+?)\s+(\w+)\s*;", code)]
    meanings: dict[str, str] = {}
    for name, kind in pairs:
        meanings[name] = kind if meanings.get(name, kind) == kind else ""
    return {name: kind for name, kind in meanings.items() if kind}


def _is_authors(place: Place | None) -> bool:
    return place is not None and headers.is_authors_file(place.file)


def _host_only(symbol: str) -> str | None:
    return next((why for pattern, why in _HOST_ONLY if re.fullmatch(pattern, symbol)), None)


def _cast_to(kind: str) -> str:
    return rf"static_cast\s*<\s*{kind}\s*>|\(\s*{kind}\s*\)\s*[(A-Za-z_*]|(?<![\w<]){kind}\s*\("


class _Checker:
    def __init__(
        self, graph: CallGraph, source: SourceText, warnings: Sequence[Message], writable: set[str]
    ) -> None:
        self._graph = graph
        self._source = source
        self._writable = writable
        self._warnings: dict[Place, list[Message]] = {}
        for each in warnings:
            self._warnings.setdefault(each.origin, []).append(each)
        self._needs: dict[str, str | None] = {}
        self._stacks: dict[str, int] = {}
        self._callers: list[str] = []
        self._name = cache(symbols.plain_name)
        self.problems: list[Problem] = []

    def _statements(self, place: Place | None) -> str:
        start, end = self._source.statements_on(place) if place else (0, 0)
        return self._source.code[start : end + 1]

    def _has_warning(self, place: Place, pattern: str) -> bool:
        """The compiler may put a warning and its instruction on different lines of a statement."""
        start, end = self._source.statements_on(place)
        first, last = self._source.place(start).line, self._source.place(end).line
        return any(
            re.search(pattern, f"{each.text} {each.option}")
            for line in range(min(first, place.line), max(last, place.line) + 1)
            for each in self._warnings.get(Place(place.file, line), [])
        )

    def _library_need(self, symbol: str) -> str | None:
        """Why a function of the standard library cannot run on the device. None if it can."""
        if symbol not in self._needs:
            function = self._graph.find(symbol)
            self._needs[symbol] = None if function else _host_only(symbol)
            if function and not self._is_simulators(function):
                if _is_authors(function.place):
                    self.visit(symbol)  # A callback.
                else:
                    needs = [self._library_need(callee) for _, callee in function.calls]
                    need = next(filter(None, needs), None)
                    self._needs[symbol] = need if need in (None, _NO_MATHS) else _NO_LIBRARY
        return self._needs[symbol]

    def _is_simulators(self, function: Function) -> bool:
        return function.place is not None and function.place.file.startswith(str(headers.INCLUDE))

    def _is_constexpr(self, function: Function) -> bool:
        return bool(re.search(r"(?<!if )\bconst(?:expr|eval)\b", self._statements(function.place)))

    def _is_host_function(self, symbol: str, function: Function) -> bool:
        """Lambdas, constant expressions and what the compiler writes need no __aicore__."""
        if function.is_device or self._is_constexpr(function):
            return False
        if re.search(r"\{lambda|\$_\d|'lambda", symbols.demangled(symbol)):
            return False
        *scopes, name = self._name(symbol).split("::")
        if name == "operator=" or name.lstrip("~") in scopes[-1:]:
            text = self._statements(function.place)
            is_written = re.search(rf"(?<![\w~]){re.escape(name)}\s*\(", text)
            return bool(is_written) and not re.search(r"=\s*default|__aicore__", text)
        return bool(re.search(rf"\b{re.escape(name.split()[0])}", self._statements(function.place)))

    def _check_library_call(self, place: Place, symbol: str) -> str | None:
        if re.match(
            r"_ZN8wavetile3sim(?:pl|mi|ml|dv)I|.*NarrowFloatILi\d+EE(?:pL|mI|mL|dV)E", symbol
        ):
            return "arithmetic on a half or a bfloat16_t: a kernel must convert it to float first"
        if symbol == _BFLOAT16_TO_FLOAT and re.search(_cast_to(_FLOAT), self._statements(place)):
            return "a cast from bfloat16_t to float: a kernel must use ToFloat"
        need = self._library_need(symbol)
        if _ALGORITHMS.fullmatch(self._name(symbol)):
            need = _NO_LIBRARY
        if need is None or "__builtin_" in self._source.line(place):
            return None
        name = self._name(symbol)
        # A container's destructor runs at the end of a block, far from the cause.
        if "::~" in name or (
            name.startswith("operator delete") and "delete" not in self._source.line(place)
        ):
            return None
        name = re.sub(r"^std::basic_", "std::", re.sub(r"^(std::\w+)::.*", r"\1", name))
        return f"{_STATEMENTS.get(name, name.removeprefix('operator '))}: {need}"

    def _check_variable(self, symbol: str) -> str | None:
        if symbol.startswith("_ZTV"):
            return "a class with virtual functions or bases: a kernel cannot have one"
        if symbol not in self._writable or symbol.startswith(("_ZZ", "_ZGV", ".", "__")):
            return None
        name = self._name(symbol).rpartition("::")[2]
        code = self._source.code
        for found in re.finditer(rf"[\w>*&,]\s*\b{re.escape(name)}\s*[=;,\[{{(]", code):
            before = code[self._source.statement(found.end() - 2)[0] : found.start() + 1]
            if re.search(r"\b(?:const|constexpr|__gm__|__ubuf__|block_local)\b[^=(]*$", before):
                return None
        if name in headers.words() and "simulated" in symbol:
            return None
        return f"the global variable {name}: a kernel may only use constants"

    def _check_operation(self, place: Place, operation: Operation) -> str | None:
        text = self._statements(place)
        if operation is Operation.FLOAT_WITH_CONSTANT:
            if not self._has_warning(place, "double-promotion"):
                return None
        elif operation is Operation.DOUBLE:
            # The host's versions of these take or give a double, and the device's do not.
            if re.search(r"\b(?:sqrt|printf)\s*\(", text) and not re.search(r"\bdouble\b", text):
                return None
        else:
            is_to_float = operation is Operation.UNSIGNED_TO_FLOAT
            is_cast = re.search(_cast_to(_FLOAT if is_to_float else _UNSIGNED), text)
            unsigned = r"'[^']*(?:unsigned|uint|size_t)"
            implicit = (
                f"{unsigned}.* to 'float'" if is_to_float else f"'(?:const )?float'.* to {unsigned}"
            )
            if not is_cast or self._has_warning(place, implicit):
                return None
            return "a cast between an unsigned integer and float: a kernel must go through int32_t"
        return "double: a kernel has no double precision, so write constants as 0.5f"

    def _dropped_qualifiers(self, function: Function) -> Iterator[Problem]:
        """C++ has no address spaces, so this sees only casts of a function's own parameters."""
        position = self._source.position(function.place) if function.place else None
        code = self._source.code
        start, body = self._source.statement(position or 0)
        if position is None or code[body : body + 1] != "{":
            return
        for name in re.findall(r"\b__gm__\b[\w\s:]*\*\s*(\w+)\s*[,)]", code[start:body]):
            cast = rf"(?:\({_POINTER}\)|_cast\s*<{_POINTER}>)[\s(]*{name}\b(?!\s*[\[.(]|->)"
            for found in re.compile(cast).finditer(code, body, self._source.closing(body)):
                yield self._source.place(found.start()), f"a cast of {name} that drops __gm__"

    def _check_call(self, place: Place, symbol: str) -> str | None:
        callee = self._graph.find(symbol)
        if callee is None or not _is_authors(callee.place):
            return self._check_library_call(place, symbol)
        if self._is_host_function(symbol, callee):
            return f"a call to {self._name(symbol)}, a host function: it needs __aicore__"
        if symbol in self._callers:
            is_constant = self._is_constexpr(callee)
            return (
                None
                if is_constant
                else f"recursion in {self._name(symbol)}: a kernel cannot recurse"
            )
        self.visit(symbol)
        return None

    def visit(self, symbol: str) -> None:
        """Check a function and all that it calls, and work out the stack that they need."""
        function = self._graph.find(symbol)
        if function is None or symbol in self._stacks:
            return
        self._stacks[symbol] = 0
        self._callers.append(symbol)
        found = [(at, self._check_call(at, to)) for at, to in function.calls if _is_authors(at)]
        self._callers.pop()
        # A constexpr function may be here only because the host's compiler did not evaluate it.
        if not self._is_constexpr(function):
            found += [(at, self._check_operation(at, what)) for at, what in function.operations]
        found += [(at, self._check_variable(name)) for at, name in function.variables]
        found += [
            (at, f"typeid: {_NO_RTTI}")
            for at in {at for at, _ in (*function.variables, *function.calls)}
            if re.search(r"\btypeid\b", self._source.line(at))
        ]
        found += self._dropped_qualifiers(function)
        deepest = max((self._stacks.get(callee, 0) for _, callee in function.calls), default=0)
        self._stacks[symbol] = total = function.stack_bytes + deepest
        if function.place and deepest <= _STACK_BYTES < total:
            need = f"{self._name(symbol)} needs at least {total} bytes of stack"
            found.append((function.place, f"{need}: a kernel has {_STACK_BYTES}"))
        self.problems += [(at, problem) for at, problem in found if problem and _is_authors(at)]


def check(
    graph: CallGraph, source: SourceText, warnings: Sequence[Message], writable: set[str]
) -> list[Finding]:
    """`writable` has the symbols of the variables that are not constants."""
    checker = _Checker(graph, source, warnings, writable)
    for kernel in graph.kernels:
        checker.visit(kernel)
    return [Finding(CHECK, *place, problem) for place, problem in sorted(set(checker.problems))]
