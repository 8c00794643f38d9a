"""`wavetile sim` with --new, --test, --report and --clangd, and `operator.test`."""

import html
import json
import re
import shlex
import signal
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

import wavetile as wt
from wavetile._cli import main
from wavetile._workbench.starter import operator_name

pytestmark = pytest.mark.usefixtures("build_cache")
OPERATORS = Path(__file__).parent / "operators"
FEW = "SHAPES = [(5000,), (0,), (9,), (8,), (300,)]\ndef golden(x, y): return x + y\n"


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def replace_in(path, old, new):
    assert old in Path(path).read_text()
    Path(path).write_text(Path(path).read_text().replace(old, new))


def new_operator(folder):
    """With one type, so that only one kernel is compiled."""
    assert main(["sim", folder, "--new"]) == 0
    (host,) = Path(folder, "op_host").glob("*.cpp")
    replace_in(host, ", ge::DT_FLOAT16, ge::DT_BF16", "")
    Path("few.py").write_text(FEW)
    return next(Path(folder, "op_kernel").glob("*.cpp"))


def clangd_errors(source):
    printed = subprocess.run(["clangd", f"--check={source}"], capture_output=True, text=True).stderr
    assert "All checks completed" in printed
    return re.findall(r"^E\[.*?\] \[(\w+)\]", printed, re.M)


def test_a_new_operator_passes_in_all_its_types(capfd):
    assert main(["sim", "my-sum", "--new"]) == 0
    command = shlex.split(capfd.readouterr().out.partition("To test it: wavetile")[2])
    assert main([*command, "--json", "verdict.json"]) == 0
    assert capfd.readouterr().out.endswith("MySum: 75 of 75 cases pass\n")
    verdict = json.loads(Path("verdict.json").read_text())
    assert (verdict["verdict"], verdict["warnings"]) == ("pass", [])
    cores = [launch["vector_cores"] for launch in verdict["launches"]]
    assert (len(cores), min(cores), max(cores)) == (
        75 - 3 * 2,
        1,
        48,
    )  # Empty cases launch nothing.

    kernel = "my-sum/op_kernel/my_sum.cpp"
    replace_in(kernel, "AscendC::Add(", "AscendC::Addd(")
    assert clangd_errors(kernel) == ["no_member_suggest"]


@pytest.mark.parametrize(
    ("folder", "name"),
    [
        *((each, "AsinGrad") for each in ("asin_grad", "AsinGrad", "asin grad", "_asin--grad.")),
        ("RMSNorm", "RmsNorm"),
        ("conv_2d_v2", "Conv2dV2"),
        ("a_b_sum", "AbSum"),
        ("exp", "ExpCustom"),
        ("select", "SelectCustom"),
        ("new", "NewCustom"),
    ],
)
def test_the_name_comes_from_the_folder(folder, name):
    assert operator_name(folder) == name


@pytest.mark.parametrize("folder", ["2d", "算子", "___", "full", "full/notes.txt"])
def test_new_refuses_and_loses_nothing(folder, capfd):
    Path("full").mkdir()
    Path("full/notes.txt").write_text("mine")
    assert main(["sim", folder, "--new"]) == 1
    assert capfd.readouterr().err.startswith("wavetile: --new ")
    assert sorted(map(str, Path().rglob("*"))) == ["full", "full/notes.txt"]
    assert Path("full/notes.txt").read_text() == "mine"


def test_new_takes_the_working_directory_if_it_is_empty(monkeypatch):
    Path("gelu").mkdir()
    monkeypatch.chdir("gelu")
    assert main(["sim", ".", "--new"]) == 0
    assert (
        "OP_TYPE Gelu KERNEL_DIR . KERNEL_FILE gelu.cpp"
        in Path("op_kernel/CMakeLists.txt").read_text()
    )
    Path(".clangd").write_text("mine")
    Path("main.asc").touch()
    assert main(["sim", "main.asc", "--clangd"]) == 1
    assert Path(".clangd").read_text() == "mine"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--new --json v.json", "--json does not go with --new"),
        ("--test few.py --attr a=1", "--attr does not go with --test"),
        ("in.npz --test few.py", "--test takes one operator's folder"),
        ("--case 0", "need --test"),
        ("--test absent.py", "there is no golden file absent.py"),
        ("--test few.py --report few.py", "it must end in .html"),
        ("--test few.py --json few.py", "which must end in .json"),
        ("--test few.py -o v.json --json v.json", "--json would replace v.json"),
    ],
)
def test_options_that_make_no_sense_are_refused(options, message, capfd):
    Path("few.py").write_text(FEW)
    assert main(["sim", "folder", *options.split()]) == 1
    assert message in capfd.readouterr().err
    assert Path("few.py").read_text() == FEW


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(Path(path).read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_a_mismatch_has_its_smallest_case_a_command_that_repeats_it_and_a_report(capfd):
    markup = "<script>alert('&amp;')<marquee>"
    kernel = new_operator(f"sum {markup}")
    # With -DWRONG, a count that is not whole blocks subtracts.
    planted = (
        f"if (WRONG && count % 8) AscendC::Sub(z, x, y, count); else /* {markup} */ AscendC::Add("
    )
    replace_in(kernel, "AscendC::Add(", planted)
    kernel.write_bytes(kernel.read_bytes() + "// 注释\n".encode("gbk"))
    Path("few.py").write_text(f"{FEW}# </pre>{markup}\n")
    options = "-DWRONG=1", "--soc=Ascend910B3", "--json=verdict.json", "--report=report.html"
    assert main(["sim", str(kernel.parents[1]), "--test", "few.py", *options]) == 1
    failure, _, command = capfd.readouterr().err.partition("To repeat it: wavetile")
    heading, _, details = failure.partition("The smallest is ")
    assert heading.endswith("2 of 6 cases fail. ")
    assert details.startswith("case 3 (float32; [9]):\n  9 of 9 elements of z are outside")
    assert "--soc Ascend910B3" in command
    assert main(["sim", *shlex.split(command)[1:]]) == 1
    assert capfd.readouterr().err == f"wavetile: {details}"

    verdict = json.loads(Path("verdict.json").read_text())
    assert verdict["verdict"] == "mismatch"
    assert [each["message"][:6] for each in verdict["findings"]] == ["case 3", "case 5"]

    page = Page("report.html")
    assert not page.tags & {"script", "marquee", "link"}
    assert [link[:19] for link in page.links] == ["data:image/svg+xml;"]
    for words in ("No device ran", "2 of 6 cases fail", f"/* {markup} */", f"# </pre>{markup}"):
        assert words in page.text
    assert html.escape(command.strip()) in Path("report.html").read_text("utf-8")


def test_lists_optional_inputs_and_every_kind_of_attribute():
    def golden(x, bias, weights, sign, divisor):
        assert divisor == 1
        total = np.dot([*weights, 1, 1, 1][: len(x)], x) * (-1 if sign == "minus" else 1)
        return total if bias is None else total + bias

    operator = wt.sim.load(OPERATORS / "list_total")
    shapes = [{"x": [(40,)] * 3}]
    settings = {"ranges": {"x": (0, 0.1)}, "attributes": [{}, {"weights": [2], "sign": "minus"}]}
    with wt.sim.trace() as trace:
        results = operator.test(golden, shapes=shapes, **settings)
    assert str(results).endswith("ListTotal: 8 of 8 cases pass")
    assert len(trace.launches) == 8

    with pytest.raises(
        AssertionError, match=r"total has the shape \[40\], but .* \[3, 40\]"
    ) as error:
        operator.test(lambda x, bias: np.stack(x), shapes=shapes)
    assert isinstance(error.value, wt.sim.Mismatch)
    assert str(error.value).endswith("To repeat it: operator.test(..., case=1)")
    with pytest.raises(wt.ArgumentError, match="there is no case 5; they go from 1 to 4"):
        operator.test(golden, shapes=shapes, case=5)


def test_several_outputs_of_which_one_is_in_place_and_one_is_sized_by_the_kernel():
    operator = wt.sim.load(OPERATORS / "nonzero_places")
    shapes = [{"x": (12,), "limit": np.array([9]), "calls": (1,)}]
    settings = {"shapes": shapes, "ranges": {"x": (0, 1), "calls": (0, 9)}}
    operator.test(lambda x, limit, calls: (np.flatnonzero(x[: limit[0]]), calls + 1), **settings)
    with pytest.raises(wt.sim.Mismatch, match="1 of 1 elements of calls is wrong"):
        operator.test(lambda x, limit, calls: (np.flatnonzero(x[: limit[0]]), calls), **settings)


def test_a_fault_fails_only_its_case_and_an_allowed_one_warns_once(capfd):
    shapes = [{"x": (64,), "mistake": each} for each in ("", "lost tile", "lost tile")]
    with pytest.raises(wt.sim.Fault, match=r"(?s)2 of 4 cases fail.* case 2 .*never written"):
        wt.sim.load(OPERATORS / "round_trip").test(lambda x, **_: x, shapes=shapes)
    capfd.readouterr()
    with pytest.raises(wt.sim.Mismatch):
        wt.sim.load(OPERATORS / "round_trip", allow=["never-written"]).test(
            lambda x, **_: x, shapes=shapes
        )
    assert capfd.readouterr().err.count("never written") == 1


def test_a_limit_ends_the_test_and_empty_cases_alone_are_a_warning():
    operator = wt.sim.load(OPERATORS / "round_trip", limit=3)
    with pytest.raises(wt.sim.Limit, match="1 of 2 cases fail, and 1 were not run"):
        operator.test(lambda x: x, shapes=[(0,), (64,)])
    assert "its kernel never ran" in operator.test(lambda x: x, shapes=[(0,)]).warnings[-1].message


def test_a_pass_that_proves_little_says_so():
    new_operator("sum")
    operator = wt.sim.load("sum")

    def warnings_of(source):
        Path("own.py").write_text(source)
        return [each.message for each in operator.test("own.py").warnings]

    assert warnings_of(FEW) == []
    (warning,) = warnings_of(FEW + "RANGE = {}")
    assert warning == "own.py has RANGE, which is not read; the setting is RANGES"
    (warning,) = warnings_of(FEW + "RANGES = dict.fromkeys('xy', (0, 1e-6))")
    assert "z is so small that zeros would pass" in warning
    (warning,) = warnings_of("def golden(x, y): x.max(); return x + y")
    assert "the empty cases are not run" in warning
    with pytest.raises(wt.sim.Mismatch, match="z is real, but the golden one is complex"):
        warnings_of(FEW.replace("x + y", "x + y + 1j"))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_test_leaves_no_verdict_and_keeps_the_last_report(number):
    Path("stop.py").write_text(f"import signal\ndef golden(x): signal.raise_signal({number:d})\n")
    Path("report.html").write_text("earlier")
    options = "--test", "stop.py", "--json", "verdict.json", "--report", "report.html"
    done = subprocess.run(
        [sys.executable, "-m", "wavetile", "sim", OPERATORS / "round_trip", *options],
        capture_output=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert (done.returncode, b"Traceback" in done.stderr) == (128 + number, False)
    assert sorted(map(str, Path().iterdir())) == ["report.html", "stop.py"]
    assert Path("report.html").read_text() == "earlier"


def test_clangd_gets_the_structs_that_the_build_generates():
    folder = Path("list_total")
    for source in (OPERATORS / "list_total").rglob("*.cpp"):
        copy = source.relative_to(OPERATORS)
        copy.parent.mkdir(parents=True)
        copy.write_text(source.read_text())
    assert main(["sim", str(folder), "--clangd"]) == 0
    for source in folder.rglob("*.cpp"):
        assert clangd_errors(source) == []
