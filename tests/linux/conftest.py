import math
import time

import pytest

from ccpipe.emulator import lateness
from ccpipe.errors import InputError
from ccpipe.linux.emulate import emulate
from ccpipe.linux.hosts import Hosts


@pytest.fixture(scope="session")
def namespaces():
    try:
        Hosts().close()
    except InputError as error:
        pytest.skip(str(error))


@pytest.fixture
def eventually():
    def wait(condition):
        until_s = time.monotonic() + 10
        while not condition() and time.monotonic() < until_s:
            time.sleep(0.02)
        return condition()

    return wait


@pytest.fixture
def patient(namespaces, monkeypatch):
    """No run counts as spoiled, so a test may assert only what holds however late the relay is.

    benchmarks/relay.py has the timing.
    """
    monkeypatch.setattr(lateness, "MAX_LATE_SHARE", math.inf)
    monkeypatch.setattr(lateness, "MAX_STALL_US", math.inf)


@pytest.fixture
def on_linux(namespaces):
    """Slow tests that compare figures aren't `patient`, and skip if the machine is too busy."""

    def run(*arguments, **keys):
        try:
            return emulate(*arguments, **keys).run
        except lateness.SpoiledRun as error:
            pytest.skip(str(error))

    return run
