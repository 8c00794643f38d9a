"""`wavetile ascend install`, and what happens before it has been run."""

import os
import re

import numpy as np
import pytest

import wavetile as wt
from support import run_python
from wavetile._cli import main
from wavetile._cli.ascend import package

# Notes its arguments, and leaves an installer that does the same.
CMAKE = r"""#!/bin/sh
echo "$@" >> "$LOG"
case "$4" in
  "$FAILING") exit 1 ;;
  package)
    mkdir -p "$2" && cd "$2"
    printf '#!/bin/sh\necho installer "$@" $ASCEND_CUSTOM_OPP_PATH >> "$LOG"' > custom_opp_x.run
    chmod +x custom_opp_x.run ;;
esac
"""


@pytest.fixture
def log(tmp_path, monkeypatch):
    (tmp_path / "cmake").write_text(CMAKE)
    (tmp_path / "cmake").chmod(0o755)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    for name in ("ASCEND_HOME_PATH", "ASCEND_OPP_PATH", "ASCEND_CUSTOM_OPP_PATH", "HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("LOG", str(tmp_path / "log"))
    return tmp_path / "log"


@pytest.mark.parametrize("action", ["install", "check"])
def test_without_cann_it_says_so_in_one_line(action, monkeypatch, capsys):
    monkeypatch.delenv("ASCEND_HOME_PATH", raising=False)
    assert main(["ascend", action]) == 1
    assert re.fullmatch(r"wavetile: this needs CANN; .*\n", capsys.readouterr().err)


def test_it_installs_inside_cann_if_it_may(log, capsys):
    assert main(["ascend", "install"]) == 0
    configure, *_, install = log.read_text().splitlines()
    assert configure.endswith("-GUnix Makefiles -DCMAKE_BUILD_TYPE=Release")
    assert install.split() == ["installer", "--quiet"]
    assert "source" not in capsys.readouterr().out


def test_otherwise_it_installs_for_the_user_and_says_what_to_source(log, monkeypatch, capsys):
    monkeypatch.setenv("ASCEND_OPP_PATH", str(log / "absent"))
    assert main(["ascend", "install"]) == 0
    folder = log.parent / ".local/share/wavetile/opp"
    assert log.read_text().split()[-1] == f"--install-path={folder}"
    assert f"source {folder}/vendors/wavetile_backend/bin/set_env.bash" in capsys.readouterr().out


def test_a_failed_build_installs_nothing(log, monkeypatch, capsys):
    monkeypatch.setenv("FAILING", "binary")
    assert main(["ascend", "install"]) == 1
    assert "building the package failed" in capsys.readouterr().err
    assert "installer" not in log.read_text()


def test_every_operator_gets_the_prefix_and_still_finds_its_files(tmp_path):
    package.write_prefixed_sources(tmp_path)
    texts = {path: path.read_text() for path in tmp_path.rglob("*.*")}
    added = set(re.findall(r"OP_ADD\((\w+)\)", "".join(texts.values())))
    listed = re.findall(
        r"OP_TYPE (\w+) .* KERNEL_FILE (\w+)", texts[tmp_path / "op_kernel/CMakeLists.txt"]
    )
    assert {name for name, _ in listed} == added
    assert len(added) == 7
    for name, kernel in listed:
        assert name.startswith("Wavetile")
        assert kernel == re.sub(r"(?<=.)(?=[A-Z])", "_", name).lower()
        assert f"void {kernel}(" in texts[tmp_path / f"op_kernel/{kernel}.cpp"]
    for path, text in texts.items():
        for included in re.findall(r'#include "(.*wavetile.*)"', text):
            assert (path.parent / included).exists()
    assert "set(package_name wavetile_backend)" in texts[tmp_path / "CMakeLists.txt"]


@pytest.mark.skipif("ascend" in wt.info()["backends"], reason="the package is installed")
def test_the_back_end_says_what_it_lacks(tmp_path, monkeypatch):
    def refusal():
        with pytest.raises(wt.ArgumentError, match=r"^sigmoid_: backend ascend") as caught:
            wt.sigmoid_(np.zeros(1, np.float32), backend="ascend")
        return str(caught.value)

    assert "run `wavetile ascend install`" in refusal()
    library = tmp_path / "wavetile_backend/op_api/lib/libcust_opapi.so"
    library.parent.mkdir(parents=True)
    library.touch()
    monkeypatch.setenv("ASCEND_CUSTOM_OPP_PATH", f"/another/package:{library.parents[2]}/:")
    assert re.search(r"cannot be loaded \(.*\.so", refusal())


def test_an_old_pytorch_gets_one_clear_line():
    code = """
        import torch, wavetile as wt
        torch.__version__ = "2.7.1+cpu"
        try:
            wt.sigmoid_(torch.zeros(1))
        except ImportError as error:
            print(error)
    """
    assert run_python(code) == "wavetile needs PyTorch 2.8 or later; this is 2.7.1+cpu"
