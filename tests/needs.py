"""Tests that need a browser, a viewer or PyTorch."""

import importlib.util
import os

import pytest


def need(present, what):
    """Skip without `what`, except in CI, where a skip would hide a broken set-up."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def need_module(name):
    extra = {"torch": "gpu", "array_api_strict": "test"}.get(name, "test-gui")
    need(importlib.util.find_spec(name), f'{name}: pip install ".[{extra}]"')
