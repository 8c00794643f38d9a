"""Converts AsinGrad for graph mode, with CANN's model compiler."""

import json
import subprocess
import tempfile
from pathlib import Path

from wavetile._cli.ascend.acl import Device
from wavetile._cli.ascend.package import PREFIX

# CANN has an AsinGrad of its own, which atc would fall back on. Only our package has this name.
_OPERATOR = f"{PREFIX}AsinGrad"


def _tensor(name: str) -> dict[str, object]:
    shape = [8, 2048]
    return {"name": name, "param_type": "required", "format": "ND", "shape": shape, "type": "float"}


def check(device: Device) -> bool:
    inputs, outputs = [_tensor("y"), _tensor("dy")], [_tensor("z")]
    model = [{"op": _OPERATOR, "input_desc": inputs, "output_desc": outputs}]
    # atc leaves its by-products where it is run.
    with tempfile.TemporaryDirectory(prefix="wavetile-") as folder:
        Path(folder, "asin_grad.json").write_text(json.dumps(model), "utf-8")
        command = "atc", "--singleop=asin_grad.json", "--output=.", f"--soc_version={device.chip}"
        status = subprocess.run(command, cwd=folder, check=False).returncode
        is_converted = status == 0 and any(Path(folder).glob("*.om"))
    print(
        f"atc {'converted' if is_converted else 'did NOT convert'} {_OPERATOR} to an offline model."
    )
    return is_converted
