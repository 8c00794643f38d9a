import os

import pytest

# It notes its arguments, and leaves the files that the vendor's build would.
CMAKE = r"""#!/bin/sh
echo "$@" >> "$LOG"
case "$4" in
  "$FAILING") echo "kernel.cpp:1: error"; exit 1 ;;
  binary)
    mkdir -p "$2/op_kernel/kernels/binary/ascend910b/all" && cd "$2/op_kernel/kernels/binary"/*/all
    touch 1.o 2.o 3.o 3.json && sleep "${PAUSE:-0}" && touch 4.o 5.o ;;
  package)
    name=$(sed -n 's/set(package_name \(.*\))/\1/p' "$2/../source/CMakeLists.txt")
    sed "s/NAME/$name/g" "${0%/*}/installer" > "$2/custom_opp_x.run"
    chmod +x "$2/custom_opp_x.run" ;;
  *)
    mkdir -p "$4/autogen"
    printf '%s\n' input0.dtype=float16,float32,bfloat16 input1.dtype=int32,int32,int32 \
      input0.dtype=float16,bfloat16 > "$4/autogen/aic-ascend910b-ops-info.ini" ;;
esac
"""
# Its library is the stand-in for CANN, where there is one. Like the vendor's, it sets the mode of
# every package in the folder.
INSTALLER = r"""#!/bin/sh
case "$2" in --install-path=*) opp=${2#*=} ;; *) opp=$ASCEND_OPP_PATH ;; esac
mkdir -p "$opp/vendors/NAME/bin" "$opp/vendors/NAME/op_api/lib" && cd "$opp/vendors/NAME"
echo "export ASCEND_CUSTOM_OPP_PATH=$PWD" > bin/set_env.bash
ln -s "$ASCEND_OPP_PATH/../libstand_in_cann.so" op_api/lib/libcust_opapi.so
chmod -R 750 ..
"""


@pytest.fixture
def build_log(tmp_path, monkeypatch):
    """Puts a stand-in for CANN's build on PATH, and gives the file in which it notes its calls."""
    for name, script in ("cmake", CMAKE), ("installer", INSTALLER):
        (tmp_path / name).write_text(script)
        (tmp_path / name).chmod(0o755)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("LOG", str(tmp_path / "log"))
    return tmp_path / "log"
