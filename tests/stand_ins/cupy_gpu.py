"""A ``cupy`` module over NumPy that keeps CuPy's rules.

Its arrays do not mix with NumPy's or turn into them, a reduction gives an array, and each thread
has a current GPU, which is the only one that it can compute on.
"""

import operator
import sys
import threading
from importlib.machinery import ModuleSpec
from types import ModuleType, SimpleNamespace

import numpy as np

from .card import Card

_VIEWS = {"broadcast_to", "expand_dims", "flip", "moveaxis", "reshape", "squeeze", "transpose"}
_UNTOUCHED = {"broadcast_shapes", "isdtype", "issubdtype"}
_METHODS = "all any astype copy max min ravel reshape squeeze sum transpose view"
_BINARY = "add and floordiv lshift matmul mod mul or pow rshift sub truediv xor"
_OTHERS = "abs bool eq float ge gt index int invert le len lt ne neg"
_thread, cards = threading.local(), {}


def install(monkeypatch):
    """Make ``import cupy`` give this, with two GPUs, and return the card of ``cuda:1``."""
    cards.update({0: Card(), 1: Card()})
    Device(0).use()
    for name, module in _MODULES.items():
        monkeypatch.setitem(sys.modules, name, module)
    return cards[1]


class OutOfMemoryError(MemoryError):
    pass


class Device:
    def __init__(self, number=None):
        self.id = getattr(_thread, "id", 0) if number is None else getattr(number, "id", number)

    def __eq__(self, other):
        return isinstance(other, Device) and other.id == self.id

    def __enter__(self):
        _thread.__dict__.setdefault("earlier", []).append(Device())
        self.use()
        return self

    def __exit__(self, *_):
        _thread.earlier.pop().use()

    def use(self):
        _thread.id = self.id

    @property
    def mem_info(self):
        return cards[self.id].free, cards[self.id].capacity


class GpuArray:
    __array_ufunc__ = None
    __hash__ = None

    def __init__(self, values, device):
        self._values, self.device, buffer = values, device, values
        while isinstance(buffer.base, np.ndarray):
            buffer = buffer.base
        cards[device.id].hold(buffer, buffer.nbytes, OutOfMemoryError)

    def __array__(self, *_, **__):
        raise TypeError("Implicit conversion to a NumPy array is not allowed. Please use `.get()`.")

    def __array_function__(self, function, _, args, options):
        return _lifted(function)(*args, **options)

    def __getitem__(self, index):
        return _on(self.device, self._values[_bare(index, strict=False)])

    def __setitem__(self, index, values):
        _bare(self)[_bare(index, strict=False)] = _bare(values)

    def __iter__(self):
        return (self[i] for i in range(len(self._values)))

    def get(self):
        return self._values.copy()


def _bare(value, strict=True):
    """The NumPy arrays within `value`. If `strict`, they must have been on the current GPU."""
    if isinstance(value, GpuArray):
        if strict and value.device != Device():
            raise ValueError(f"The array is on GPU {value.device.id}, not on the current one.")
        return value._values
    if strict and isinstance(value, np.ndarray):
        raise TypeError("Unsupported type <class 'numpy.ndarray'>")
    return type(value)(_bare(v, strict) for v in value) if type(value) in (list, tuple) else value


def _on(device, value):
    if isinstance(value, np.ndarray | np.generic):
        return GpuArray(np.asarray(value), device)
    return tuple(_on(device, v) for v in value) if type(value) in (list, tuple) else value


def _lifted(function):
    computes = getattr(function, "__name__", "") not in {*_VIEWS, "__len__"}

    def lifted(*args, **options):
        options = {name: _bare(value, computes) for name, value in options.items()}
        return _on(
            Device() if computes else args[0].device, function(*_bare(args, computes), **options)
        )

    return lifted


def _array(values, dtype=None, copy=True):
    here = isinstance(values, GpuArray) and values.device == Device()
    return _on(Device(), np.array(_bare(values, False), dtype, copy=copy or not here or None))


def _module(name, source=None, **own):
    module = ModuleType(name)
    module.__spec__, module.__path__ = ModuleSpec(name, None), []
    for key in source.__all__ if source else ():
        value = getattr(source, key) if key in vars(source) else None
        plain = isinstance(value, type) or not callable(value) or key in _UNTOUCHED
        if not (isinstance(value, ModuleType) or key.startswith("_")):
            setattr(module, key, value if plain else _lifted(value))
    vars(module).update(own)
    return module


def _build():
    for name in ("dtype", "itemsize", "nbytes", "ndim", "shape", "size"):
        setattr(GpuArray, name, property(operator.attrgetter(f"_values.{name}")))
    for name in ("T", "mT", "real", "imag"):
        setattr(GpuArray, name, property(lambda a, n=name: _on(a.device, getattr(a._values, n))))
    special = [side + name for name in _BINARY.split() for side in ("", "r", "i")] + _OTHERS.split()
    for name in [*_METHODS.split(), *(f"__{name}__" for name in special)]:
        setattr(GpuArray, name, _lifted(getattr(np.ndarray, name)))
    pool = SimpleNamespace(free_bytes=lambda: 0, get_limit=lambda: 0)
    parts = {
        "fft": _module("cupy.fft", np.fft),
        "linalg": _module("cupy.linalg", np.linalg),
        "cuda": _module("cupy.cuda", Device=Device),
    }
    cupy = _module(
        "cupy",
        np,
        ndarray=GpuArray,
        array=_array,
        asarray=lambda values, dtype=None: _array(values, dtype, copy=False),
        get_default_memory_pool=lambda: pool,
        **parts,
    )
    devices = _module("cupy.cuda.device", Device=Device)
    return {module.__name__: module for module in (cupy, devices, *parts.values())}


_MODULES = _build()
