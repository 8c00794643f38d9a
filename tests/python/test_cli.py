import io
import json
import os
import re
import signal
import subprocess
import sys
import zipfile
from xml.etree import ElementTree

import numpy as np
import pytest

import wavetile as wt
from support import BFLOAT16, assert_same_bits, normal, random_joiner, random_utterances, run_python
from wavetile._cli import demo, main, timing

RNNT_KEYS = ("logits", "targets", "logit_lengths", "target_lengths")


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(operator, arrays, *options, save=np.savez):
    save("in.npz", **arrays)
    assert main(["run", operator, "in.npz", "out.npz", *options]) == 0
    with np.load("out.npz") as archive:
        return dict(archive)


def without_torch(*arguments):
    return run_python(f"""
        import sys
        sys.modules["torch"] = sys.modules["torchaudio"] = None
        from wavetile._cli import main
        status = main({list(arguments)})
        sys.exit(status)
    """)


def test_info(capsys):
    command = [sys.executable, "-m", "wavetile", "info"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    for fact in (wt.__version__, "cpu", wt.info()["instruction_set"], "threads"):
        assert fact in printed
    assert "has not yet run on a GPU" in printed
    assert main(["info", "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == wt.info()


def test_the_demo_needs_no_torch():
    printed = without_torch("demo")
    for word in (
        "asin_grad",
        "sigmoid_",
        "matmul",
        "rnnt_loss",
        "joiner",
        "on cpu",
        "on ascend-sim",
        "Every contract holds",
    ):
        assert word in printed


@pytest.mark.parametrize("factor", [1.001, np.nan])
def test_the_demo_fails_on_a_broken_contract(monkeypatch, capsys, factor):
    def slightly_wrong(y, dy, out, backend):
        out[...] = real(y, dy, backend=backend)
        out[7] *= factor

    real = wt.asin_grad
    monkeypatch.setattr(wt, "asin_grad", slightly_wrong)
    monkeypatch.setattr(demo, "ELEMENTS", 100)
    assert main(["demo", "--backend", "cpu"]) == 1
    assert "BROKEN" in capsys.readouterr().out


def test_run_applies_each_operator_with_its_options():
    rng = np.random.default_rng(0)
    a, b, bias = (normal(rng, shape, np.float32, 0.2) for shape in ((4, 4), (4, 4), 4))
    assert_same_bits(run("asin_grad", {"y": a, "dy": b})["z"], wt.asin_grad(a, b))
    counts = np.array([0, 1, 20], np.int16)
    assert run("sigmoid", {"x": counts})["x"].tolist() == [0, 0, 1]
    assert run("sigmoid_", {"x": counts}, "--rounding", "nearest")["x"].tolist() == [0, 1, 1]
    assert_same_bits(run("matmul", {"a": a, "b": b})["c"], wt.matmul(a, b))
    rounded = run("matmul", {"a": a, "b": b}, f"--out-dtype={a.dtype}")["c"].view(a.dtype)
    assert_same_bits(rounded, wt.matmul(a, b).astype(a.dtype))
    assert_same_bits(
        run("matmul", {"a": a, "b": b, "bias": bias}, "--activation=leaky_relu", "--alpha=2")["c"],
        wt.matmul(a, b, bias, activation="leaky_relu", alpha=2),
    )

    batch = random_utterances(rng, [5, 4], [2, 3], 6)
    arrays = dict(zip(RNNT_KEYS, batch, strict=True))
    assert run("rnnt_loss", arrays) == {"loss": wt.rnnt_loss(*batch)}
    flags = "--blank 0 --clamp 0.5 --reduction none --no-fused-log-softmax --one-sym-per-frame"
    written = run(
        "rnnt_loss_and_grad", arrays, *flags.split(), "--fastemit-lambda=1", "--delay-penalty=2"
    )
    loss, grad = wt.rnnt_loss_and_grad(
        *batch, 0, 0.5, "none", False, fastemit_lambda=1, delay_penalty=2, one_sym_per_frame=True
    )
    assert_same_bits(written["loss"], loss)
    assert_same_bits(written["grad"], grad)


def test_run_applies_tdt_and_lattice_loss():
    logits, targets, *lengths = random_utterances(np.random.default_rng(0), [5, 4], [2, 3], 6)
    batch = dict(zip(RNNT_KEYS, (logits, targets % 4, *lengths), strict=True))
    written = run("rnnt_loss", batch, "--durations=0,2", "--sigma=0.5")
    assert written == {"loss": wt.rnnt_loss(**batch, durations=[0, 2], sigma=0.5)}
    arrays = {"scores": logits[..., :2], "steps": np.array([[1, 0], [1, 1]])}
    arrays |= zip(RNNT_KEYS[2:], lengths, strict=True)
    written = run("lattice_loss_and_grad", arrays, "--reduction=none")
    for actual, expected in zip(
        written.values(), wt.lattice_loss_and_grad(**arrays, reduction="none"), strict=True
    ):
        assert_same_bits(actual, expected)


def test_run_applies_the_joiner():
    inputs = random_joiner(np.random.default_rng(0), [5, 4], [2, 3], 6, 7)
    names = "encoder_out", "predictor_out", "weight", "bias", *RNNT_KEYS[1:]
    arrays = dict(zip(names, inputs, strict=True))
    aligned = run("joint_rnnt_align", arrays, "--activation=relu", "--blank=0")
    np.testing.assert_equal(aligned, wt.joint_rnnt_align(*inputs, 0, activation="relu")._asdict())
    plain = wt.joint_rnnt_loss(*inputs, activation=None)
    assert run("joint_rnnt_loss", arrays, "--activation=none") == {"loss": plain}
    del arrays["bias"]
    written = run(
        "joint_rnnt_loss_and_grad", arrays, "--activation=gelu", "--dropout=0.2", "--seed=3"
    )
    loss, gradients = wt.joint_rnnt_loss_and_grad(
        **arrays, bias=None, activation="gelu", dropout=0.2, seed=3
    )
    assert list(written) == ["loss", *(f"grad_{name}" for name in names[:3])]
    for actual, expected in zip(written.values(), (loss, *gradients), strict=False):
        assert_same_bits(actual, expected)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize(
    "restyle",
    [
        np.asfortranarray,
        lambda array: array.astype(array.dtype.newbyteorder()),
        lambda array: array.astype(np.int64) if array.dtype == np.int32 else array,
    ],
    ids=["fortran", "swapped", "int64"],
)
def test_run_gives_one_result_however_the_file_was_saved(save, restyle):
    batch = random_utterances(np.random.default_rng(0), [5, 4], [2, 3], 6)
    arrays = dict(zip(RNNT_KEYS, map(restyle, batch), strict=True))
    written = run("rnnt_loss_and_grad", arrays, save=save)
    assert_same_bits(written["grad"], wt.rnnt_loss_and_grad(*batch)[1])


def test_run_reads_and_writes_bfloat16():
    x = np.array([-1, 0, 3], BFLOAT16)
    assert_same_bits(run("sigmoid", {"x": x})["x"].view(BFLOAT16), wt.sigmoid_(x))


def test_run_mentions_arrays_that_it_does_not_use(capsys):
    eye = np.eye(2, dtype=np.float32)
    run("matmul", {"a": eye, "b": eye, "Bias": eye[0]})
    assert "ignoring Bias" in capsys.readouterr().err


def test_run_mentions_an_alpha_that_it_does_not_use(capsys):
    eye = np.eye(2, dtype=np.float32)
    run("matmul", {"a": eye, "b": eye}, "--alpha", "0.5")
    assert "ignoring --alpha" in capsys.readouterr().err


def test_a_back_ends_failure_is_one_line():
    np.savez("in.npz", x=np.zeros(3, np.float32))
    command = "run sigmoid in.npz out.npz --backend ascend-sim"
    done = subprocess.run(
        [sys.executable, "-m", "wavetile", *command.split()],
        env={**os.environ, "WAVETILE_SIM_SOC": "Ascend1"},
        capture_output=True,
        text=True,
    )
    (line,) = done.stderr.splitlines()
    assert (done.returncode, "Ascend1" in line) == (1, True)


def npz_bytes(save=np.savez, **arrays):
    buffer = io.BytesIO()
    save(buffer, **arrays)
    return buffer.getvalue()


def zip_of_text():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("x.npy", "1,2,3")
    return buffer.getvalue()


GOOD = npz_bytes(x=np.arange(100, dtype=np.float32))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"", "is not an .npz file"),
        (b"1,2,3\n", "is not an .npz file"),
        (npz_bytes(np.save, arr=np.zeros(3)), "is not an .npz file"),
        (GOOD[:-40], "is cut short"),
        (GOOD[:300] + b"\xff" + GOOD[301:], "cannot read in.npz: Bad CRC"),
        (zip_of_text(), "x has dtype"),
        (npz_bytes(y=np.zeros(3)), "has no array named x; it holds y"),
        (npz_bytes(x=np.zeros(3)), "x has dtype float64; it must be float32"),
        (npz_bytes(x=np.array([print], object)), "Object arrays cannot be loaded"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_run_explains_a_bad_file_in_one_line_and_keeps_the_old_output(
    tmp_path, capsys, content, cause
):
    if content is not None:
        (tmp_path / "in.npz").write_bytes(content)
    (tmp_path / "out.npz").write_text("precious")
    assert main(["run", "sigmoid", "in.npz", "out.npz"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert (tmp_path / "out.npz").read_text() == "precious"


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ("in.npz", "would replace the input"),
        ("no/out.npz", "no folder"),
        (".", "not a regular file"),
    ],
)
def test_run_refuses_a_bad_destination(tmp_path, capsys, output, cause):
    (tmp_path / "in.npz").write_bytes(GOOD)
    assert main(["run", "sigmoid", "in.npz", output]) == 1
    assert cause in capsys.readouterr().err
    assert (tmp_path / "in.npz").read_bytes() == GOOD


def test_run_keeps_the_permissions_of_the_file_that_it_replaces(tmp_path):
    (tmp_path / "out.npz").touch(0o600)
    run("sigmoid", {"x": np.zeros(1, np.float32)})
    assert (tmp_path / "out.npz").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    "command",
    ["run sigmoid in.npz old.json", "trace sigmoid -o old.json", "bench 2^16 --json old.json"],
)
def test_a_read_only_output_is_kept(tmp_path, capsys, command):
    (tmp_path / "in.npz").write_bytes(GOOD)
    (tmp_path / "old.json").write_text("precious")
    (tmp_path / "old.json").chmod(0o444)
    assert main(command.split()) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "old.json: it is read-only" in line
    assert (tmp_path / "old.json").read_text() == "precious"


def test_a_name_that_the_terminal_cannot_show(tmp_path):
    (tmp_path / "in.npz").write_bytes(GOOD)
    command = [sys.executable, "-m", "wavetile", "run", "sigmoid", "in.npz", "结果.npz"]
    environment = {**os.environ, "PYTHONIOENCODING": "cp1252"}
    done = subprocess.run(command, env=environment, capture_output=True, check=True)
    assert (done.stdout.split()[1], done.stderr) == (rb"\u7ed3\u679c.npz:", b"")
    assert (tmp_path / "结果.npz").exists()


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize(
    "command", ["trace sigmoid --shape 64 -o kept.json", "bench 16 NumPy --quick --json kept.json"]
)
def test_a_closed_pipe_ends_a_command_quietly_after_it_has_saved(tmp_path, command, unbuffered):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [sys.executable, "-m", "wavetile", *command.split()],
        env={**os.environ, "PYTHONUNBUFFERED": unbuffered},
        stdout=writer,
        stderr=subprocess.PIPE,
    )
    os.close(writer)
    assert (done.returncode, b"pipe" in done.stderr.lower()) == (-signal.SIGPIPE, False)
    assert json.loads((tmp_path / "kept.json").read_text())


def test_a_failed_write_leaves_nothing_behind(tmp_path, monkeypatch, capsys):
    def run_out_of_space(file, **_):
        file.write(b"half")
        raise OSError(28, os.strerror(28))

    (tmp_path / "in.npz").write_bytes(GOOD)
    monkeypatch.setattr(np, "savez", run_out_of_space)
    assert main(["run", "sigmoid", "in.npz", "out.npz"]) == 1
    assert "cannot write out.npz: No space left" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["in.npz"]


@pytest.mark.parametrize(
    ("words", "peer"),
    [
        (["asin_grad", "bfloat16"], "torch.add"),
        (["sigmoid_", "int16"], "torch neg_"),
        (["1024,256", "bfloat16", "autograd", "--odd"], "F.linear or F.linear float32"),
        (["16,150,40,28", "autograd"], "torchaudio"),
        (["calls", "PyTorch"], "torch.add"),
    ],
)
def test_bench_writes_its_table_json_and_chart(tmp_path, capsys, words, peer):
    assert main(["bench", *words, "--quick", "--json", "b.json", "--chart", "b.svg"]) == 0
    report = json.loads((tmp_path / "b.json").read_text())
    (case,) = report["cases"]
    seconds = {each["name"]: each["seconds"] for each in case["timings"]}
    assert (
        case["target"]["measured"]
        == min(map(seconds.get, peer.split(" or "))) / seconds["wavetile"]
    )
    assert {"wavetile", "numpy", "torch"} <= set(report["machine"]["versions"])
    table = capsys.readouterr().out
    assert case["name"] in table
    assert "Targets" not in table
    assert case["name"] in "".join(ElementTree.parse("b.svg").getroot().itertext())


def test_bench_shows_its_targets_when_asked(capsys):
    assert main(["bench", "1,4096", "bfloat16", "--quick", "--targets"]) == 0
    targets = capsys.readouterr().out.partition("Targets")[2]
    assert re.search(r"the fastest peer +1.05x.*the limit +0.85x", targets, re.DOTALL)


def test_bench_times_the_simulator_beside_the_cpu(tmp_path, capsys):
    assert main(["bench", "simulator", "sigmoid_", "--quick", "--json", "b.json"]) == 0
    (case,) = json.loads((tmp_path / "b.json").read_text())["cases"]
    assert [each["name"] for each in case["timings"]] == ["wavetile", "cpu back end"]
    assert case["name"] in capsys.readouterr().out


def test_bench_measures_the_joiners_memory_beside_the_ordinary_routes(tmp_path, capsys):
    words = "joiner", "skip_below", "--utterances", "1", "--odd"
    assert main(["bench", *words, "--quick", "--json", "b.json"]) == 0
    (case,) = json.loads((tmp_path / "b.json").read_text())["cases"]
    logits_bytes = 4 * 433 * 102 * 503
    assert case["peak_bytes"]["wavetile"] < logits_bytes < case["peak_bytes"]["torch joiner"]
    assert "three products" in capsys.readouterr().out


@pytest.mark.parametrize("words", [["joiner", "gelu"], ["joiner", "TDT"], ["pruned"]], ids=" ".join)
def test_bench_times_each_variant_of_the_joiner(tmp_path, words):
    assert main(["bench", *words, "--utterances=1", "--quick", "--json", "b.json"]) == 0
    (case,) = json.loads((tmp_path / "b.json").read_text())["cases"]
    assert case["share_of_limit"] > 0
    assert "wavetile" in case["peak_bytes"]


def test_bench_times_one_thread_and_ten_times_the_size(capsys):
    threads = wt.get_num_threads()
    assert main(["bench", "scaling", "sigmoid_", "--quick"]) == 0
    assert "over one thread" in capsys.readouterr().out
    assert wt.get_num_threads() == threads


def test_bench_without_torch_says_which_targets_it_could_not_judge():
    printed = without_torch("bench", "2^16", "--quick", "--targets")
    assert "NumPy" in printed
    assert "NumPy float32" in without_torch("bench", "1024", "abs", "--quick")
    assert "not installed" in printed


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["softmax"], "no case matches"), (["--rounds=0"], "at least 1"), (["--chart=b.gif"], ".svg")],
)
def test_bench_refuses_before_it_starts(capsys, arguments, cause):
    assert main(["bench", *arguments]) == 1
    assert cause in capsys.readouterr().err


def test_the_timer_warms_up_interleaves_and_resets():
    log = []
    contenders = [
        timing.Contender("a", "wavetile", lambda: log.append("a"), lambda: log.append("reset")),
        timing.Contender("b", "peer", lambda: log.append("b")),
    ]
    timings = timing.race(contenders, rounds=2, turn_seconds=0)
    assert log == ["reset", "a", "b"] * 3
    assert [len(each.turns) for each in timings] == [2, 2]
