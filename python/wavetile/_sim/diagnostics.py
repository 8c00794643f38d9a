"""Sorts a compiler's errors into the author's and the simulator's gaps."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

from wavetile._sim import headers, vendor
from wavetile._sim.compiler_messages import Message
from wavetile._sim.errors import BuildError, Finding, Unsupported
from wavetile._sim.source_text import Place, SourceText

# The message shows this many of each kind. The findings have them all.
_MOST_SHOWN = 30
_NAME = r"'(?P<scope>(?:[^']*::)?)(?P<name>\w+)'"
_UNKNOWN_NAMES = (
    rf"{_NAME} is not a member of '(?P<owner>[^']*)'",
    rf"{_NAME} in (?:namespace )?'(?P<owner>[^']*)'.* does not name a",
    rf"{_NAME} (?:was not declared|has not been declared|does not name a|is not a namespace-name)",
    rf"'(?P<owner>[^']*)'(?: \{{aka '[^']*'\}})? has no (?:non-static data )?member named {_NAME}",
    rf"no (?:member|type|template|class template) named {_NAME}(?: in [^']*'(?P<owner>[^']*)')?",
    rf"field designator {_NAME} does not refer to any field in type '(?P<owner>[^']*)'",
    rf"(?:undeclared identifier|unknown type name|no arguments to|unknown template name) {_NAME}",
)
_BAD_CALL = re.compile(
    r"no matching (?:member )?function|no matching constructor|too (?:few|many) (?:template )?arg"
    r"|wrong number of template arg|call (?:of overloaded|to) .* is ambiguous|too many initializers"
    r"|excess elements|c(?:an|ould )not convert|no viable conversion|invalid initialization of ref"
    r"|no match for 'operator|invalid operands to binary|no viable overloaded"
)
_CALLEE = re.compile(
    r"(?:call to|overloaded) '(?P<scope>(?:[^(']*::)?)(?P<name>\w+)(?:<[^(']*)?[(']"
)
_CALL = re.compile(r"(\.|->)?\s*(?:template\s+)?\b(\w+)\s*(?:<[^;()]*>\s*)?\(")
# Our headers declare everything in inline namespaces with these names.
_SIMULATORS = re.compile(r"\bsimulated(?:_cann)?::|\bwavetile::sim::")
_VENDORS_SCOPE = re.compile(
    r"(?:const |class |struct |enum |::)*(?:AscendC|matmul|matmul_tiling|platform_ascendc|ge|gert"
    r"|fe|Ops::Base|simulated_cann|wavetile)\b"
)
_UNKNOWN_TYPE_OR_MACRO = re.compile(
    r"expected (?:constructor|class.name|template-name|nested|unqualified|initializer|type-spec"
    r"|'\)' before|',' or '\.\.\.')|is invalid|declared void|requires a type specifier"
)
# The vendor's structs may have other fields than ours, and its functions other signatures.
_OTHER_SHAPE = re.compile(
    r"too many initializers|excess elements|brace-enclosed initializer|designat|in initialization"
    r"|unresolved overloaded function type|address of overloaded function|deleted"
)
_DECLARED = re.compile(
    r"(?:[\w>]\s+|[\w>]\s*[*&]+\s*|>)(\w+)\s*(?=[=;({\[,)]|:(?!:)|$)"
    r"|\b(?:class|struct|using|namespace)\s+(\w+)"
)


def _finding(check: str, place: Place | None, message: str) -> Finding:
    return Finding(check, place.file if place else None, place.line if place else None, message)


def authors_error(place: Place | None, message: str) -> Finding:
    return _finding(BuildError.verdict, place, message)


def gap(place: Place | None, what: str) -> Finding:
    return _finding(Unsupported.verdict, place, f"the simulator lacks {what}")


def unexplained(output: str) -> Finding:
    return authors_error(None, "\n  ".join(output.splitlines()[:5]))


def located(finding: Finding) -> str:
    return f"{finding.file}:{finding.line}: " if finding.file else ""


def failure(subject: str, findings: Iterable[Finding]) -> BuildError:
    """The exception that lists `findings`. One error of the author's decides the verdict."""
    findings = list(dict.fromkeys(findings))
    errors = [each for each in findings if each.check == BuildError.verdict]
    gaps = [each for each in findings if each.check == Unsupported.verdict]
    lines = []
    for heading, group in (
        (f"{subject} does not compile:", errors),
        (f"{subject} uses what the simulator lacks:", gaps),
    ):
        lines += [heading] if group else []
        lines += [
            f"  {located(each)}{each.message.removeprefix('the simulator lacks ')}"
            for each in group[:_MOST_SHOWN]
        ]
        lines += [f"  and {len(group) - _MOST_SHOWN} more"] if len(group) > _MOST_SHOWN else []
    return (BuildError if errors else Unsupported)("\n".join(lines), [*errors, *gaps])


def _readable(text: str) -> str:
    text = re.sub(r"\bsimulated(?:_cann)?::|wavetile::sim::(?=NarrowFloat)", "", text)
    return text.replace("NarrowFloat<10>", "half").replace("NarrowFloat<7>", "bfloat16_t")


def _last_name(scope: str) -> str:
    """`LocalTensor` for `const AscendC::LocalTensor<float>`."""
    names = re.findall(r"\w+", scope.partition("<")[0])
    return names[-1] if names else ""


@dataclass
class _Error:
    message: Message
    start: int
    end: int
    """`start` and `end` bound its statement."""
    position: int
    name: str = ""
    """The name that the compiler does not know, if that is the error."""
    finding: Finding | None = None
    """None while the error may only follow from another."""


class _Judge:
    """Judges the errors of one source."""

    def __init__(self, source: SourceText, missing_headers: Iterable[str]) -> None:
        self._source = source
        self._unknown_headers = [
            name for name in missing_headers if not vendor.lists_names_of(name)
        ]
        self._broken_names: set[str] = set()
        """The author's names whose declarations failed."""
        self._lacking_names: set[str] = set()
        self._broken_ranges: list[tuple[int, int]] = []
        self._is_lacking = cache(self._search_for_lack)  # Each search reads the whole source.

    def _locate(self, message: Message) -> _Error:
        position = self._source.position(message.place, message.column)
        if position is None:
            return _Error(message, 0, 0, 0)
        return _Error(message, *self._source.statement(position), position)

    def _code(self, error: _Error) -> str:
        return self._source.code[error.start : error.end]

    def _is_vendors_name(self, error: _Error, scope: str) -> bool:
        message, name = error.message, error.name
        said = " ".join([message.text, *message.notes])
        if not scope:
            if re.search(rf"(?:did you mean|  ) ?'(?:::)?AscendC::(?:simulated::)?{name}'", said):
                return vendor.is_global(name)  # Otherwise the author left out the namespace.
            return vendor.has_name(name)
        if re.match(r"(?:::)?std\b", scope):
            return False
        if _SIMULATORS.search(scope) or _VENDORS_SCOPE.match(scope) or vendor.has_name(scope):
            owner = _last_name(scope)
            is_namespace = owner in ("AscendC", "matmul", "simulated")
            return vendor.has_name(name) if is_namespace else vendor.has_member(owner, name)
        # These two namespaces have both the vendor's names and the author's.
        return scope.partition("::")[0] in ("optiling", "ops") and vendor.has_name(name)

    def _recognise(self, error: _Error) -> None:
        """Give a finding to an error that is a gap whatever the other errors are."""
        message = error.message
        found = next(filter(None, (re.search(each, message.text) for each in _UNKNOWN_NAMES)), None)
        if found:
            error.name = found["name"]
            scope = found.groupdict().get("owner") or found["scope"].rstrip(":")
            if alias := re.search(r"[({]aka '([^']*)'", message.text):
                scope = alias[1]
            if self._is_vendors_name(error, scope):
                error.finding = gap(message.place, error.name)
            elif included := re.search(r"defined in header '(<\w+>)'", " ".join(message.notes)):
                what = f"{error.name} without #include {included[1]}, which CANN's headers may have"
                error.finding = gap(message.place, what)
        elif lacking := re.search(r'the simulator lacks ([^"]*)', message.text):
            error.finding = gap(message.place, lacking[1])
        elif "sim::Field" in message.text:
            error.finding = gap(message.place, "the 8- and 16-bit types of its structs' members")
        elif not _BAD_CALL.search(message.text) and not message.is_in_library:
            # An unknown qualifier, type or base class is often reported as a mistake of syntax.
            for name in re.findall(r"(?<![\w.>])[A-Za-z_]\w*", self._code(error)):
                is_suspect = name.startswith("__") or re.search(
                    rf"expected|is invalid|\b{name}\b", message.text
                )
                if is_suspect and self._is_lacking(name):
                    error.name, error.finding = name, gap(message.place, name)
                    return

    def _search_for_lack(self, name: str) -> bool:
        """Whether it is the vendor's, and neither the simulator nor the author declares it."""
        declaration = (
            rf"\b(?:class|struct|using|namespace|typename|enum)\s+{name}\b"
            rf"|\w[\s*&>]+{name}\s*[=;,)\[]|\b(?:void|auto|bool|float|int|\w+_t)\s+{name}\b"
        )
        return (
            vendor.has_name(name)
            and name not in headers.words()
            and (name.startswith("__") or not re.search(declaration, self._source.code))
        )

    def _spread(self, error: _Error) -> None:
        """Note what else cannot compile, now that this statement does not."""
        code, end = self._source.code, error.end
        statement = self._code(error)
        is_control = re.match(r"\s*(?:else\s+)?(?:if|while|switch|for)\b", statement)
        if code[end : end + 1] == "{" and not is_control:
            end = self._source.closing(end)
        self._broken_ranges.append((error.start, end))
        if error.name.isupper() and (macro := re.search(rf"\b{error.name}\s*\((.*)", statement)):
            # A macro may declare its arguments, or members of the class that it is in.
            self._broken_names.update(re.findall(r"\w+", macro[1]))
            for found in re.finditer(r"\b(?:class|struct)\b[^;{}()]*\{", code[: error.start]):
                if (closing := self._source.closing(found.end() - 1)) > error.start:
                    self._broken_ranges.append((found.start(), closing))
        # A variable whose type is known is declared even if its value fails.
        declared, is_assigned, _ = statement.partition("=")
        is_spared = (
            is_assigned
            and end == error.end
            and error.position > error.start + len(declared)
            and not re.search(r"\b(?:auto|using|const|constexpr|template)\b", declared)
        )
        if not is_spared:
            declarations = re.sub(r"\b(?:return|else|const|__\w+__)\b|->", "!", statement)
            declarations = re.sub(r"(?<=[\w>*&])\s*!(?=\s)", " ", declarations)
            declarations = re.sub(r"(?s)\(.*\)", "()", declarations)  # Parameters are local.
            self._broken_names.update(a or b for a, b in _DECLARED.findall(declarations))
            self._broken_names.update(re.findall(r",\s*(\w+)\s*(?=[,=]|$)", declarations))

    def _mentions_broken_name(self, code: str) -> bool:
        return not self._broken_names.isdisjoint(re.findall(r"\w+", code))

    def _owners(self, error: _Error) -> list[str]:
        """The variables and scopes in which the statement looks for the unknown name."""
        return re.findall(rf"(\w+)\s*(?:\.|->|::)\s*{error.name}\b", self._code(error))

    def _follows(self, error: _Error) -> bool:
        """Whether the error may be only a result of those that have been spread."""
        text = error.message.text
        for place, column in error.message.uses:
            if (position := self._source.position(place, column)) is not None:
                start, end = self._source.statement(position)
                if "'int'" in text and self._mentions_broken_name(self._source.code[start:end]):
                    return True  # GCC takes a type that it does not know for int.
        if error.name:
            is_in_broken_block = any(
                start < error.start and error.end <= end for start, end in self._broken_ranges
            )
            owners = self._owners(error)
            return is_in_broken_block or not self._broken_names.isdisjoint(
                [error.name, *owners, *re.findall(r"\w+", text.partition(";")[0])[1:]]
                if "member" in text or " in '" in text
                else [error.name, *owners]
            )
        return (
            any(start <= error.position <= end for start, end in self._broken_ranges)
            or bool(re.search(r"<(?:expression|type|declaration) error>", text))
            or self._mentions_broken_name(self._code(error))
            or (bool(self._broken_ranges) and "end of input" in text)
            or (bool(self._unknown_headers) and bool(_UNKNOWN_TYPE_OR_MACRO.search(text)))
        )

    def _call(self, error: _Error) -> tuple[str, Sequence[str | None]] | None:
        """The function of the simulator's that was called, and its arguments' types."""
        message, source = error.message, self._source
        named = _CALLEE.search(message.text)
        wanted = named["name"] if named and not message.is_in_library else None
        calls = [
            (found, source.closing(found.end() - 1))
            for found in _CALL.finditer(source.code, error.start, error.end)
            if (found[2] == wanted if wanted else found[2] in headers.words())
        ]
        around = [each for each in calls if each[0].start() <= error.position <= each[1]]
        if not (around or calls):
            return None
        found, end = (around or calls)[-1]
        types: list[str | None] = [None] * len(source.items(found.end(), end))
        if named and wanted and named[0].endswith("("):
            listed = SourceText(message.text[named.end() - 1 :])
            types = [listed.text[a:b] for a, b in listed.items(1, listed.closing(0))]
        return ("." if found[1] else "") + found[2], types

    def _uses_our_shape(self, error: _Error) -> bool:
        """Whether it copies or fills one of our structs, or takes our function's address."""
        text, code = error.message.text, self._code(error)
        if "overloaded function" in text:
            return any(
                map(vendor.has_name, re.findall(r"\b([A-Z]\w*)(?:<[^;]*>)?\s*[,);]", code + ";"))
            )
        if "in initialization" in text:
            is_in_braces = "{" in code or self._source.code[error.start - 1] == "{"
            return is_in_braces and "," in code and vendor.has_name(re.findall(r"\w+", text)[-3])
        return bool(_SIMULATORS.search(text)) or error.message.involves_simulator

    def _judge(self, error: _Error) -> Finding | None:
        """Blame an error that follows from no other."""
        message, place = error.message, error.message.place
        text = _readable(message.text)
        if error.name:
            if error.name == "SimulatedTiling":
                text = "GET_TILING_DATA needs REGISTER_TILING_DEFAULT or REGISTER_TILING_DATA_CLASS"
            if not self._unknown_headers:
                return authors_error(place, text)
            if all(map(vendor.has_header, self._unknown_headers)):
                return gap(place, f"{error.name}, if a header that it lacks declares that")
            return None
        is_ours = message.origin.file.startswith(str(headers.INCLUDE))
        if is_ours and re.search(r"static.assert", text):
            # One with a reason states the chip's rule. One without guards the simulator's limits.
            if re.search(r'failed: \w|"', text):
                return authors_error(place, text)
            return gap(place, f"this use of a template ({text})")
        if re.match(r"no match for 'operator|invalid operands|no viable overloaded", text):
            # The vendor has operators between two tensors, and none between a tensor and a number.
            operands = re.split(r"operand types are|binary expression", text)[-1]
            if all("Tensor<" in each for each in operands.split("' and '")):
                return gap(place, "operators between tensors")
            if "Tensor" in " ".join([operands, *message.notes[:1]]):
                return authors_error(place, text)
        if _OTHER_SHAPE.search(text) and self._uses_our_shape(error):
            return gap(place, f"this form ({text})")
        is_bad_call = message.is_in_library or _BAD_CALL.search(text)
        if not (is_ours or (is_bad_call and message.involves_simulator)):
            return authors_error(place, text)
        if call := self._call(error):
            name, types = call
            if not vendor.may_take(name, types):
                given = f"these {len(types)} arguments" if len(types) != 1 else "this argument"
                listed = f": {_readable(','.join(map(str, types)))}" if all(types) and types else ""
                return authors_error(place, f"no {name.lstrip('.')} takes {given}{listed}")
            return gap(place, f"{name.lstrip('.')} with these arguments")
        return gap(place, f"this form ({text})")

    def findings(self, messages: Sequence[Message]) -> list[Finding]:
        errors = [self._locate(each) for each in messages if each.is_error]
        for error in errors:
            self._recognise(error)
            if error.name in self._broken_names and error.name not in self._lacking_names:
                error.finding = None  # The author's own name, which the vendor also has.
            if "member" in error.message.text and self._broken_names & {*self._owners(error)}:
                error.finding = None  # Clang has guessed another type for a variable.
            if error.finding:
                self._lacking_names.add(error.name)
                self._spread(error)
        # Unknown names come first, since a template's errors are printed long after their causes.
        for error in sorted(errors, key=lambda each: not each.name):
            if error.finding:
                continue
            follows = self._follows(error)
            if not follows:
                error.finding = self._judge(error)
            if (
                follows
                or error.name
                or not error.finding
                or error.finding.check != BuildError.verdict
            ):
                self._spread(error)
        first_uses: dict[object, Finding] = {}
        for error in errors:
            if error.finding:
                is_gap = error.finding.check == Unsupported.verdict
                key = error.finding.message if is_gap else (error.name, error.start, error.end)
                first_uses.setdefault(key if error.end else error.finding, error.finding)
        return list(first_uses.values())


def judge(
    messages: Sequence[Message], source: SourceText, missing_headers: Iterable[str]
) -> list[Finding]:
    """One finding for each error that is not the result of another."""
    # Such code is written against the library's insides, whose names are not listed.
    if module := re.search(r"\bMATMUL_USE_MODULE\b", source.code):
        return [gap(source.place(module.start()), "modules of a kernel's own for Matmul")]
    return _Judge(source, missing_headers).findings(messages)
