import math
import signal

import pytest

from unweave.cli import terminal


@pytest.fixture(autouse=True)
def no_log_of_progress(monkeypatch):
    """So that what a run prints does not depend on how long it takes."""
    monkeypatch.setattr(terminal, "_LOG_EVERY", math.inf)


@pytest.fixture(autouse=True)
def ctrl_c_works():
    """A shell has its background jobs, and what they start, ignore it."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)
