"""CPU tensors that say they are on a GPU, and keep its rules.

They do not mix with the host's arrays or another GPU's, and have a memory of their own. On CUDA,
wide unsigned integers cannot be indexed by a tensor. On Apple's MPS there is no float64.
"""

import numpy as np
import torch

from .card import Card

_FACTORIES = "arange as_tensor asarray empty eye full linspace ones tensor zeros"
_CROSSING = {"__setitem__", "copy_", "result_type"}  # which take the host's tensors too
cards = {}


def install(monkeypatch):
    """Give PyTorch two GPUs and an MPS device, and return the card of ``cuda:1``."""
    cards.update({torch.device(name): Card() for name in ("cuda:0", "cuda:1", "mps:0")})
    for name in _FACTORIES.split():
        monkeypatch.setattr(torch, name, _making(getattr(torch, name)))

    def card(number):
        return cards[torch.device("cuda", number)]

    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda n: (card(n).free, card(n).capacity))
    for name in ("memory_reserved", "memory_allocated"):
        monkeypatch.setattr(torch.cuda, name, lambda n: card(n).used)
    return card(1)


class GpuTensor(torch.Tensor):
    @classmethod
    def __torch_function__(cls, function, _, args=(), kwargs=None):
        name, options = function.__name__, dict(kwargs or {})
        if function == torch.Tensor.device.__get__:
            return args[0].place
        if name in ("numpy", "__array__", "__dlpack__"):
            raise TypeError(f"can't convert {args[0].place} device type tensor to numpy")
        with torch._C.DisableTorchFunctionSubclass():
            if name == "cpu":
                return _plain(args[0]).clone()
            place = _checked_place(name, args, options)
            if options.get("device") is not None:
                place, options["device"] = _numbered(options["device"]), "cpu"
            return _put(function(*args, **options), place)


def _leaves(values):
    for value in values:
        yield from _leaves(value) if type(value) in (list, tuple) else (value,)


def _checked_place(name, args, options):
    """The one device that the arguments of an operation are on."""
    leaves = list(_leaves([*args, *options.values()]))
    places = {leaf.place for leaf in leaves if isinstance(leaf, GpuTensor)}
    indexed = name == "__getitem__" and isinstance(args[0], GpuTensor)
    if not (indexed or name in _CROSSING):
        arrays = (leaf for leaf in leaves if type(leaf) in (torch.Tensor, np.ndarray))
        places |= {"cpu" for array in arrays if array.ndim}
    if len(places) > 1:
        raise RuntimeError(f"Expected all tensors to be on the same device in {name}: {places}")
    wide = indexed and args[0].dtype in (torch.uint16, torch.uint32, torch.uint64)
    if wide and any(isinstance(leaf, torch.Tensor) for leaf in leaves[1:]):
        raise NotImplementedError(f'"index_cuda" not implemented for {args[0].dtype}')
    return places.pop()


def _plain(tensor):
    with torch._C.DisableTorchFunctionSubclass():
        return tensor.as_subclass(torch.Tensor)


def _numbered(device):
    device = torch.device(device)
    return device if device.type == "cpu" else torch.device(device.type, device.index or 0)


def _put(result, place):
    if isinstance(result, list | tuple) and result and isinstance(result[0], torch.Tensor):
        return type(result)([_put(each, place) for each in result])
    if type(result) is not torch.Tensor or place.type == "cpu":
        return result
    if place.type == "mps" and result.dtype in (torch.float64, torch.complex128):
        raise TypeError("Cannot convert a MPS Tensor to float64 dtype")
    storage = result.untyped_storage()
    cards[place].hold(storage, storage.nbytes(), torch.OutOfMemoryError)
    result = result.as_subclass(GpuTensor)
    result.place = place
    return result


def _making(factory):
    def make(*args, device=None, **options):
        given = args[0] if args else None
        own = given.place if isinstance(given, GpuTensor) else torch.device("cpu")
        place = own if device is None else _numbered(device)
        made = factory(*(_plain(a) if isinstance(a, GpuTensor) else a for a in args), **options)
        return _put(made if place == own else made.clone(), place)

    return make
