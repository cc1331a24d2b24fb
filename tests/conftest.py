import functools

import pytest
from hypothesis import HealthCheck, settings

from ascpy.passes import pipeline
from ascpy.runtime.faults import ToolchainError
from ascpy.runtime.npu.device import require_npu
from support.mock_npu import MockNpu, install_cann

pytest_plugins = ["pytester"]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[*HealthCheck]
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def verify_after_every_pass(monkeypatch):
    monkeypatch.setattr(pipeline, "verify_each", True)


def pytest_configure(config):
    config.addinivalue_line("markers", "npu: runs on an Ascend 950, with CANN and torch_npu")


@functools.cache
def why_no_npu():
    try:
        require_npu()
    except ToolchainError as error:
        return str(error)
    return ""


def pytest_runtest_setup(item):
    if item.get_closest_marker("npu") and why_no_npu():
        # Someone who asks for these tests must not take a run of skips for a pass.
        if "npu" in item.config.option.markexpr:
            item.session.shouldfail = "no test can run on an NPU here"
            pytest.fail(why_no_npu(), pytrace=False)
        pytest.skip(why_no_npu())


@pytest.fixture(scope="session")
def cann_home(tmp_path_factory):
    return install_cann(tmp_path_factory.mktemp("cann"))


@pytest.fixture
def mock_npu(cann_home, monkeypatch):
    return MockNpu(cann_home, monkeypatch)
