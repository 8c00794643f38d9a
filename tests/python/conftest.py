import os

import hypothesis
import pytest

import wavetile as wt
from support import BACKENDS, FULL_BACKENDS, Operators

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=100,
    suppress_health_check=[hypothesis.HealthCheck.too_slow],
)
hypothesis.settings.load_profile("seeded")


def pytest_report_header():
    return f"wavetile: {wt.info()}"


@pytest.fixture(
    scope="session",
    params=[
        pytest.param(name, marks=pytest.mark.simulated) if "ascend" in name else name
        for name in BACKENDS
    ],
)
def backend(request):
    return request.param


@pytest.fixture(scope="session")
def ops(backend):
    return Operators(backend)


@pytest.fixture(scope="session", params=FULL_BACKENDS)
def full_ops(request):
    return Operators(request.param)


@pytest.fixture(scope="session", autouse=True)
def stand_in():
    if os.environ.get("WAVETILE_TEST_DEVICE") != "stand-in":
        yield None
        return
    if "ascend" in BACKENDS:
        from stand_in_torch_npu import TorchNpu as StandIn
    else:
        from stand_in_device import StandIn

    with StandIn() as mode:
        yield mode


@pytest.fixture(autouse=True)
def _restore_thread_count():
    before = wt.get_num_threads()
    yield
    if wt.get_num_threads() != before:
        wt.set_num_threads(before)


@pytest.fixture
def build_cache(tmp_path_factory, monkeypatch, worker_id):
    """Keeps `wavetile sim`'s builds out of the user's cache. The workers share them."""
    base = tmp_path_factory.getbasetemp()
    monkeypatch.setenv("XDG_CACHE_HOME", str(base if worker_id == "master" else base.parent))
