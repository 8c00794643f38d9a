"""Write the C++ that reads each class of _declarations.py: generate.py DECLARATIONS HEADER.

It names each field of the C++ struct, so one that is missing or out of order fails to compile.
"""

import runpy
import sys
from pathlib import Path
from typing import Any

HEADER = """// Generated from _declarations.py.
#pragma once

#include "call.h"
#include "ops/lattice_passes.h"

namespace wavetile::python {{
{}
}}  // namespace wavetile::python
"""
DECLARATION = """
template <>
struct Declaration<{name}> {{
  static constexpr auto python_name = nb::detail::const_name("wavetile._declarations.{name}");
  static constexpr std::size_t size = {size};

  static {name} read(Call& call, const nb::tuple& fields) {{
    return {{
{fields}
    }};
  }}
}};
"""


def declare(group: Any, module: dict[str, Any]) -> str:
    fields = []
    for place, (name, annotation) in enumerate(group.__annotations__.items()):
        kind, is_optional = module["without_none"](annotation)
        arguments = f'"{name}", fields[{place}]'
        start = f".{name} = call.{'optional_' * is_optional}"
        if name == "backend" or kind == module["ResultType"]:
            continue
        if kind in module["ACTIVATION_TYPES"]:
            fields.append(f".{name} = call.activation({arguments}, {kind.__metadata__[0]})")
        elif group in module["OPTIONS"]:
            fields.append(f"{start}option<decltype({group.__name__}::{name})>({arguments})")
        else:
            fields.append(f"{start}input({arguments}, {kind.__metadata__[0]})")
    return DECLARATION.format(
        name=group.__name__,
        size=len(group._fields),
        fields="\n".join(f"        {field}," for field in fields),
    )


def main(source: str, header: str) -> None:
    module = runpy.run_path(source)
    groups = [declare(group, module) for group in (*module["INPUTS"], *module["OPTIONS"])]
    Path(header).write_text(HEADER.format("".join(groups)), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
