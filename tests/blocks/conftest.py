import pytest
from needs import need_module

import unweave
from unweave._core import devices


@pytest.fixture(params=["torch:cpu", "torch:cuda", "cuda"])
def device(request):
    """CPU tensors always, and each library's GPU arrays where there is a GPU."""
    if request.param == "torch:cpu":
        need_module("torch")
    try:
        devices.free(request.param)
    except unweave.InputError as error:
        pytest.skip(str(error))
    return request.param
