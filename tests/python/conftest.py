import hypothesis
import pytest

import wavetile as wt
from support import BACKENDS, Operators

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
        pytest.param(name, marks=pytest.mark.simulated) if name == "ascend-sim" else name
        for name in BACKENDS
    ],
)
def backend(request):
    return request.param


@pytest.fixture(scope="session")
def ops(backend):
    return Operators(backend)


@pytest.fixture(autouse=True)
def _restore_thread_count():
    before = wt.get_num_threads()
    yield
    if wt.get_num_threads() != before:
        wt.set_num_threads(before)
