import math

import pytest

from unweave.cli import terminal


@pytest.fixture(autouse=True)
def no_log_of_progress(monkeypatch):
    """So that what a run prints does not depend on how long it takes."""
    monkeypatch.setattr(terminal, "_LOG_EVERY", math.inf)
