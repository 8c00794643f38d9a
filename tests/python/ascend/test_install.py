"""`wavetile ascend install`, and what happens before it has been run."""

import os
import re
import stat
import subprocess

import numpy as np
import pytest

import wavetile as wt
from support import run_python
from wavetile._cli import main
from wavetile._cli.ascend import chips, package


@pytest.fixture
def opp(tmp_path, monkeypatch, build_log):
    """CANN's folder of operators, on a machine with an Atlas A2."""
    for name in ("ASCEND_HOME_PATH", "HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("ASCEND_OPP_PATH", str(tmp_path / "opp"))
    monkeypatch.setattr(chips, "_present_chip", lambda: "Ascend910B3")
    (tmp_path / "opp").mkdir()
    return tmp_path / "opp"


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("action", ["install", "check"])
def test_without_cann_it_says_so_in_one_line(action, monkeypatch, capsys):
    monkeypatch.delenv("ASCEND_HOME_PATH", raising=False)
    assert main(["ascend", action]) == 1
    assert re.fullmatch(r"wavetile: this needs CANN; .*\n", capsys.readouterr().err)


def test_it_installs_inside_cann_if_it_may(opp, build_log, capsys):
    assert main(["ascend", "install"]) == 0
    assert "-GUnix Makefiles -DCMAKE_BUILD_TYPE=Release" in build_log.read_text()
    assert (opp / "vendors/wavetile_backend/op_api/lib").is_dir()
    assert (opp / "vendors/config.ini").read_text() == "load_priority=wavetile_backend\n"
    assert "source" not in capsys.readouterr().out


def test_otherwise_it_installs_for_the_user_and_says_what_to_source(opp, capsys):
    opp.rmdir()
    assert main(["ascend", "install"]) == 0
    folder = opp.parent / ".local/share/wavetile/opp/vendors/wavetile_backend"
    assert f"source {folder}/bin/set_env.bash" in capsys.readouterr().out


def test_the_script_puts_the_package_first(opp, capsys):
    assert main(["ascend", "install", "--path", "my operators"]) == 0
    command = capsys.readouterr().out.rpartition("run: ")[2]
    show = 'echo "$ASCEND_CUSTOM_OPP_PATH"; echo "$LD_LIBRARY_PATH"'
    environment = {"ASCEND_CUSTOM_OPP_PATH": "/another"}
    shown = subprocess.check_output(["bash", "-c", command + show], env=environment, text=True)
    folder = opp.parent / "my operators/vendors/wavetile_backend"
    assert shown.splitlines() == [f"{folder}:/another", f"{folder}/op_api/lib"]
    assert not list(opp.iterdir())


@pytest.mark.parametrize(
    ("present", "named", "families"),
    [
        ("Ascend910B4-1", [], ["ascend910b"]),
        ("Ascend910_9382", [], ["ascend910_93"]),
        (None, [], ["ascend910b", "ascend910_93"]),
        ("Ascend910B1", ["--soc", "Ascend910_9391"], ["ascend910_93"]),
        ("Ascend950PR_9599", ["--soc", "ascend910b", "Ascend910B2"], ["ascend910b"]),
        (None, ["--soc", "ascend910b", "ascend910_93"], ["ascend910_93", "ascend910b"]),
    ],
)
def test_it_builds_for_the_chip_that_is_named_or_present(
    opp, build_log, monkeypatch, present, named, families
):
    monkeypatch.setattr(chips, "_present_chip", lambda: present)
    assert main(["ascend", "install", *named]) == 0
    assert f"-DASCEND_COMPUTE_UNIT={';'.join(families)}\n" in build_log.read_text()
    record = (opp / "vendors/wavetile_backend/built_for").read_text()
    assert record.split() == [wt.__version__, *families]


@pytest.mark.parametrize("chip", ["Ascend950PR_9599", "Ascend310P3", "Ascend910B"])
def test_another_chip_is_refused_before_anything_is_built(
    opp, build_log, monkeypatch, capsys, chip
):
    monkeypatch.setattr(chips, "_present_chip", lambda: chip)
    assert main(["ascend", "install"]) == 1
    assert f"none for this {chip}" in capsys.readouterr().err
    with pytest.raises(SystemExit):
        main(["ascend", "install", "--soc", chip])
    assert f"no kernels for {chip}" in capsys.readouterr().err
    assert not build_log.exists()


def test_it_counts_the_binaries_while_they_are_compiled(opp, monkeypatch, capfd):
    monkeypatch.setenv("PAUSE", "2")
    assert main(["ascend", "install"]) == 0
    counts = re.findall(r"\[(\d)/5 binaries compiled", capfd.readouterr().out)
    assert "3" in counts
    assert counts[-1] == "5"


def test_other_vendors_keep_their_modes_and_their_places(opp):
    vendors = opp / "vendors"
    modes = {vendors: 0o775, vendors / "shared": 0o755, vendors / "private": 0o700}
    for folder in modes:
        folder.mkdir()
    modes |= {vendors / "shared/kernel.o": 0o644, vendors / "config.ini": 0o664}
    for path, mode in modes.items():
        path.touch()
        path.chmod(mode)
    (vendors / "config.ini").write_text("# Ours\nload_priority=shared,wavetile_backend,private\n")
    (vendors / "wavetile_backend/stale").mkdir(parents=True)
    assert main(["ascend", "install"]) == 0
    assert {path: mode_of(path) for path in modes} == modes
    listed = (vendors / "config.ini").read_text()
    assert listed == "# Ours\nload_priority=wavetile_backend,shared,private\n"
    assert not (vendors / "wavetile_backend/stale").exists()
    assert len(list(vendors.iterdir())) == 4


def test_whoever_may_use_cann_may_use_the_package(opp):
    opp.chmod(0o755)
    earlier = os.umask(0o077)
    try:
        assert main(["ascend", "install"]) == 0
    finally:
        os.umask(earlier)
    for path in opp.rglob("*"):
        needed = 0o5 if path.is_dir() else 0o4
        assert path.is_symlink() or mode_of(path) & 0o7 in (needed, 0o5), path


def test_a_folder_that_may_not_be_written_is_named_before_the_build(opp, build_log):
    opp.chmod(0o555)
    code = f"""
        import os, sys
        from wavetile._cli import ascend, main
        ascend.package.require_tools = lambda: None
        if os.getuid() == 0:
            os.setresuid(65534, 0, 0)
        sys.stderr = sys.stdout
        print(main(["ascend", "install", "--path", "{opp}"]))
    """
    assert re.fullmatch(r"wavetile: no permission to write to /.* --path\n1", run_python(code))
    assert not build_log.exists()


def test_a_failed_build_keeps_what_was_installed(opp, monkeypatch, capsys):
    assert main(["ascend", "install"]) == 0
    installed = sorted(opp.rglob("*"))
    monkeypatch.setenv("FAILING", "binary")
    assert main(["ascend", "install"]) == 1
    assert "building the package failed" in capsys.readouterr().err
    assert sorted(opp.rglob("*")) == installed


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
            generated = [f"aclnn_{kernel}.h" for _, kernel in listed]
            assert (path.parent / included).exists() or included in generated
    guarded = re.findall(
        r"aclnn(\w+)GetWorkspaceSize\(", texts[tmp_path / "op_api/contiguous_outputs.cpp"]
    )
    renamed = re.search(r"foreach\(name (.*)\)", texts[tmp_path / "op_host/CMakeLists.txt"])[1]
    assert set(guarded) == set(renamed.split()) == {each for each in added if "Inplace" not in each}
    assert "set(package_name wavetile_backend)" in texts[tmp_path / "CMakeLists.txt"]


@pytest.mark.skipif("ASCEND_OPP_PATH" in os.environ, reason="there is a CANN")
def test_without_cann_the_back_end_says_what_it_lacks():
    lack = r"^sigmoid_: backend ascend cannot be loaded \(libascendcl.*set_env.sh.*ascend install`"
    with pytest.raises(wt.ArgumentError, match=lack):
        wt.sigmoid_(np.zeros(1, np.float32), backend="ascend")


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
