import importlib.metadata
import pickle
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import wavetile as wt
from support import run_python


def test_the_package_and_the_library_have_one_version():
    assert wt.__version__ == wt.info()["version"] == importlib.metadata.version("wavetile")


def test_importing_and_using_wavetile_does_not_import_torch():
    assert (
        run_python("""
        import sys, numpy, wavetile
        wavetile.sigmoid_(numpy.zeros(3, "f"))
        print("torch" in sys.modules)
    """)
        == "False"
    )


def test_an_error_can_cross_between_processes():
    error = pickle.loads(pickle.dumps(wt.ArgumentError("why")))
    assert (type(error), error.args) == (wt.ArgumentError, ("why",))


@pytest.mark.parametrize("cap", [*wt.info()["instruction_sets"], ""])
def test_the_instruction_set_can_be_capped(cap):
    code = "import wavetile; print(wavetile.info()['instruction_set'])"
    chosen = run_python(code, env={"WAVETILE_MAX_ISA": cap})
    assert chosen == (cap or wt.info()["instruction_sets"][-1])


def test_an_unknown_cap_is_an_error_from_every_operator():
    code = """
        import numpy as np, wavetile as wt
        x, one = np.zeros((500, 500), "f"), np.ones(1, int)
        featureless = x[None, :, :0], x[None, :, :0], x[:, :0], None
        for call in (
            lambda: wt.joint_rnnt_loss(*featureless, np.ones((1, 99), int), 500 * one, 99 * one),
            lambda: wt.rnnt_align(x[None, None], one[None], one, one),
            lambda: wt.sigmoid_(x),
            lambda: wt.asin_grad(x, x),
            lambda: wt.matmul(x, x),
            lambda: wt.rnnt_loss(x[None, None], one[None], one, one),
        ):
            try:
                call()
            except wt.ArgumentError as error:
                print(error)
    """
    printed = run_python(code, env={"WAVETILE_MAX_ISA": "mmx"})
    assert printed.count("WAVETILE_MAX_ISA is 'mmx'; it must be unset, ") == 6


def test_the_thread_count_reaches_other_threads():
    wt.set_num_threads(5)
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(wt.get_num_threads).result() == wt.info()["threads"] == 5


@pytest.mark.parametrize("count", [0, -1, 1025, 2**40, 1.5, "2"])
def test_a_bad_thread_count_changes_nothing(count):
    before = wt.get_num_threads()
    with pytest.raises(wt.ArgumentError, match=r"^set_num_threads: "):
        wt.set_num_threads(count)
    assert wt.get_num_threads() == before


def test_a_forked_child_computes_on_one_thread():
    assert (
        run_python("""
        import os, signal, numpy as np, wavetile as wt
        wt.set_num_threads(2)
        wt.sigmoid_(np.zeros(1 << 20, "f"))
        if os.fork() == 0:
            signal.alarm(60)
            print(wt.get_num_threads(), wt.sigmoid_(np.zeros(1 << 20, "f")).mean(), flush=True)
            os._exit(0)
        os.wait()
    """)
        == "1 0.5"
    )


def test_python_keeps_running_during_a_call():
    a = np.ones((1500, 1500), np.float32)
    out = np.zeros_like(a)
    seen_half_written = threading.Event()

    def multiply_until_seen():
        deadline = time.monotonic() + 60
        while not seen_half_written.is_set() and time.monotonic() < deadline:
            out[0, 0] = out[-1, -1] = 0
            wt.matmul(a, a, out=out)

    wt.set_num_threads(1)
    worker = threading.Thread(target=multiply_until_seen)
    worker.start()
    while worker.is_alive():
        # A sum that is only partly done exists only while the call is running.
        if 0 < out[0, 0] < len(a):
            seen_half_written.set()
    assert seen_half_written.is_set()


def test_the_interpreter_can_exit_while_a_daemon_thread_is_in_a_call():
    printed = run_python("""
        import threading, time, numpy as np, wavetile as wt
        def work(x=np.zeros(10_000, "f")):
            while True:
                wt.sigmoid_(x)
        threading.Thread(target=work, daemon=True).start()
        time.sleep(0.2)
        print("done")
    """)
    assert printed == "done"


@pytest.mark.parametrize(
    "call",
    [
        "wt.joint_rnnt_loss_and_grad(*joiner(1000, 2048, 20_000))",
        "wt.matmul(ones(4096, 16384), ones(16384, 4096), backend='ascend-sim')",
    ],
    ids=["joiner", "simulator"],
)
def test_ctrl_c_stops_a_call_that_would_take_an_age(call):
    printed = run_python(f"""
        import signal, numpy as np, wavetile as wt
        def ones(*shape):
            return np.ones(shape, np.float16)
        def joiner(side, features, classes):
            outputs = ones(1, side, features), ones(1, side + 1, features)
            lengths = [np.array([side])] * 2
            return *outputs, ones(classes, features), None, np.zeros((1, side), int), *lengths
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 2)
        try:
            {call}
        except KeyboardInterrupt:
            print(round(float(np.exp(wt.joint_rnnt_loss(*joiner(1, 1, 3))))))
            print(wt.matmul(ones(1, 4), ones(4, 1), backend="ascend-sim").item())
    """)
    assert printed.split() == ["9", "4.0"]


def test_calls_leave_no_references_behind():
    x = np.zeros((2, 2), np.float32)
    before = sys.getrefcount(x)
    wt.sigmoid_(x)
    wt.matmul(x, x)
    with pytest.raises(wt.ArgumentError):
        wt.matmul(x, x, out=x)
    assert sys.getrefcount(x) == before


@pytest.mark.parametrize(
    "call",
    [
        "wt.sigmoid_(x[..., ::2].transpose(1, 2))",
        "wt.matmul(x.view(8000, -1).T, x.view(8000, -1)[:, :8])",
        "wt.rnnt_loss(x, *indices)",
        "wt.rnnt_loss(x.requires_grad_(), *indices)",
        "wt.rnnt_loss_and_grad(x, *indices, out=x)",
    ],
)
def test_no_tensor_sized_scratch(call):
    growth = run_python(f"""
        import re, torch, wavetile as wt
        def peak_bytes():
            return 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
        torch.set_num_threads(2)
        indices = torch.ones(2, 39).int(), torch.tensor([200, 200]), torch.tensor([39, 39])
        for classes in (16, 4000):  # The small call loads all the code.
            x = torch.ones(2, 200, 40, classes)
            before = peak_bytes()
            {call}
        print((peak_bytes() - before) / x.nbytes)
    """)
    assert float(growth) < 0.05


def test_the_released_activations_keep_their_names_and_numbers():
    """Other tests take their cases from these lists, so they would not miss a lost row."""
    names = "leaky_relu", "abs", "sinh", "relu", "tanh", "sigmoid", "gelu", "silu"
    assert [wt._native.MATMUL_ACTIVATIONS[name] for name in names] == [*range(1, 9)]
    assert set(names) - set(wt._native.JOINER_ACTIVATIONS) == {"abs", "sinh"}
