from importlib import import_module
from importlib.util import find_spec

import pytest
from needs import need_module

import unweave
from unweave._core import devices

STAND_INS = {"like-torch": "torch:cuda:1", "like-cupy": "cuda:1"}


def stand_in(name, monkeypatch):
    """The name and the card of a second GPU, which threads do not start on."""
    library = name.removeprefix("like-")
    if library == "torch":
        need_module("torch")
    elif find_spec("cupy"):
        pytest.skip("CuPy itself is installed")
    return STAND_INS[name], import_module(f"stand_ins.{library}_gpu").install(monkeypatch)


@pytest.fixture(params=STAND_INS)
def gpu(request, monkeypatch):
    return stand_in(request.param, monkeypatch)


@pytest.fixture(params=[*STAND_INS, "torch:cuda", "cuda"])
def device(request, monkeypatch):
    """Stand-ins always, and each library's own GPU arrays where there is a GPU."""
    if request.param in STAND_INS:
        return stand_in(request.param, monkeypatch)[0]
    try:
        devices.free(request.param)
    except unweave.InputError as error:
        pytest.skip(str(error))
    return request.param
