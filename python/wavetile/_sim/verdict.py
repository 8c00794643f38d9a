"""The file that `wavetile sim --json` writes."""

import json
import os
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from wavetile._files import replacing
from wavetile._sim.errors import Finding
from wavetile._sim.trace import Trace


def _fields(finding: Finding) -> dict[str, Any]:
    """JSON holds only Unicode, so a name's other bytes are written as escapes such as \\xb5."""
    return {
        name: os.fsencode(value).decode(errors="backslashreplace") if type(value) is str else value
        for name, value in asdict(finding).items()
    }


def write_verdict(
    path: Path,
    verdict: str,
    findings: Sequence[Finding],
    warnings: Sequence[Finding],
    trace: Trace,
) -> None:
    fields = {
        "verdict": verdict,
        "findings": [_fields(each) for each in findings],
        "warnings": [_fields(each) for each in warnings],
        "soc": trace.soc,
        "launches": [asdict(each) for each in trace.launches],
    }
    with replacing(path) as file:
        file.write(json.dumps(fields, indent=2).encode() + b"\n")
