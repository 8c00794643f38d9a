"""Rewrites the tables in docs/simulator-api.md that list the instruction table's rows."""

import re
from pathlib import Path

_HERE = Path(__file__).parent
_PAGE = _HERE.parent / "docs/simulator-api.md"
_TABLE = _HERE / "include/wavetile/sim/instruction_table.h"
_ROW = re.compile(r"^  ROW\((\w+), +(\w+), +([\w |]+), +(\w+)\((.*?)\), +(.*)\) *\\?$", re.M)

_TYPES = {
    "floats": "half, float",
    "numbers": "half, float, int16, int32",
    "bits16": "int16, uint16",
    "words": "16- and 32-bit integers",
}
_OPERANDS = {
    "UNARY": "x",
    "BINARY": "x, y",
    "FOLDING": "x, y",
    "BINARY_ACCUM": "x, y",
    "MIXED_ACCUM": "x, y; dst may be wider",
    "NARROWING": "x, y; dst is narrower",
    "SCALAR": "x, a scalar y",
    "SHIFT": "x, a scalar y",
    "SCALAR_ACCUM": "x, a scalar y; dst may be wider",
    "APART": "x",
    "IN_PLACE": "x, which dst may be",
    "TOLERANT": "x, which dst may be unless pedantic",
    "SCALED": "x, a scalar y",
    "LIMITED": "x, a scalar y",
    "PAIR": "x, y",
    "GATED": "x, y, a scalar z",
}


def _table(rows: str) -> str:
    lines = ["| Function | Operands | Result | Types | Cost |", "|---|---|---|---|---|"]
    for name, form, types, cost, steps, formula in _ROW.findall(rows):
        result = formula.replace("std::", "").replace("|", "\\|")
        named = ", ".join(_TYPES.get(word, word) for word in types.split(" | "))
        counts = steps.split(", ") if steps else (0, 1) if cost == "slow" else (1, 0)
        cost = " + ".join(
            f"{n} {kind}" for n, kind in zip(counts, ("quick", "slow"), strict=True) if int(n)
        )
        lines.append(f"| `{name}` | {_OPERANDS[form]} | `{result}` | {named} | {cost} |")
    return "\n".join(lines)


def updated(page: str) -> str:
    tables = map(_table, _TABLE.read_text("utf-8").split("#define")[1:])
    marked = r"(<!-- sim/describe_api.py writes this table. -->\n)(?:\|.*\n)*"
    return re.sub(marked, lambda found: f"{found[1]}{next(tables)}\n", page)


if __name__ == "__main__":
    _PAGE.write_text(updated(_PAGE.read_text("utf-8")), "utf-8")
