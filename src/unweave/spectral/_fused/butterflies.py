"""Inverse Fourier transforms of eight lines at a time, for use inside kernels.

A bank needs hundreds of transforms of lines that are mostly zeros. A library cannot be called from
a kernel, and its own are held to narrow vector instructions: these take a third of the time.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ..._core.jit import inlined, kernel, leaf
from ..._ops.fastmath import F
from ..._ops.fourier import fast_length
from ..._ops.lanes import WIDTH, load, signs, store, swapped, transposed, zeros

_COS1, _COS2 = np.cos(np.array([0.4, 0.8], F) * np.pi)
_SIN1, _SIN2 = np.sin(np.array([0.4, 0.8], F) * np.pi)


class Plan(NamedTuple):
    radices: np.ndarray
    slots: np.ndarray
    """Where each input goes in the buffer, for the outputs to come out in order."""
    roots: np.ndarray
    """exp(2πi k / n)."""
    chirp: np.ndarray
    """Empty unless the transform is made as a convolution, of which `response` is the spectrum."""
    response: np.ndarray


@lru_cache(256)
def plan(n: int, count: int) -> Plan:
    """The plan for `count` inputs, padded with zeros to length `n`.

    A length with a prime factor above 5 takes Bluestein's way round, less its last step. Each
    output then has a phase of its own, the same in every line, which no magnitude shows.
    """
    size = n if fast_length(n) == n else fast_length(n + count - 1)
    radices, slots = [], np.zeros(1, np.intp)
    for radix in (4, 5, 3, 2):
        while size // len(slots) % radix == 0:
            radices.append(radix)
            slots = (slots[:, None] + len(slots) * np.arange(radix)).ravel()
    k = np.arange(size)
    roots = np.exp(2j * np.pi * k / size)
    chirp = response = roots[:0]
    if size != n:
        chirp = np.exp(1j * np.pi * k[:count] ** 2 / n)
        response = np.fft.ifft(np.exp(-1j * np.pi * np.where(k < n, k, k - size) ** 2 / n))
    tables = (table.astype(np.complex64) for table in (roots, chirp, response))
    return Plan(np.array(radices, np.intp), WIDTH * slots, *tables)


@kernel
def buffer_for(plan: Plan) -> np.ndarray:
    """Room for eight lines and eight points more, that starts a cache line."""
    length = (len(plan.slots) + len(plan.response) + WIDTH) * WIDTH
    spare = np.zeros(length + WIDTH, np.complex64)
    first = -np.intp(spare.ctypes.data) % 64 // 8
    return spare[first : first + length]


@leaf
def columns(source: np.ndarray, first: int, plan: Plan, buffer: np.ndarray) -> None:
    """Transform eight columns of `source` from `first` on, padded with zeros, into `buffer`."""
    slots, (count, pitch), base = plan.slots, source.shape, len(plan.response) * WIDTH
    for k in range(count):
        store(buffer, base + slots[k], load(source, k * pitch + first))
    _transform(count, plan, buffer)


@leaf
def rows(source: np.ndarray, first: int, count: int, plan: Plan, buffer: np.ndarray) -> None:
    """The same for the first `count` of eight rows, which are padded to a multiple of eight."""
    slots, pitch, base = plan.slots, source.shape[1], len(plan.response) * WIDTH
    for k in range(0, count, WIDTH):
        block = transposed(source, first * pitch + k, pitch)
        for i in range(min(WIDTH, count - k)):
            store(buffer, base + slots[k + i], block[i])
    _transform(count, plan, buffer)


@leaf
def to_rows(buffer: np.ndarray, count: int, target: np.ndarray, first: int) -> None:
    """Write `count` points of the lines in `buffer`, and up to seven more, to eight rows."""
    pitch = target.shape[1]
    for k in range(0, count, WIDTH):
        block = transposed(buffer, k * WIDTH, WIDTH)
        for i in range(WIDTH):
            store(target, (first + i) * pitch + k, block[i])


@leaf
def _transform(count: int, plan: Plan, x: np.ndarray) -> None:
    slots, size = plan.slots, len(plan.response)
    if size:
        spare = x[size * WIDTH :]
        for k in range(count):
            store(spare, slots[k], _turned(spare, slots[k], plan.chirp, k))
        _stages(count, plan, spare)
        for k in range(size):  # reversed, so that the same transform undoes the first
            store(x, slots[-k], _turned(spare, k * WIDTH, plan.response, k))
    _stages(size or count, plan, x)


@leaf
def _stages(count: int, plan: Plan, x: np.ndarray) -> None:
    """Decimation in time, in place, of the `count` inputs that `x` has been given."""
    slots, roots, n = plan.slots, plan.roots, len(plan.slots)
    for k in range(count, n):
        store(x, slots[k], zeros())
    gap, turn = WIDTH, n
    for radix in plan.radices:
        turn //= radix
        for first in range(0, n * WIDTH, gap * radix):
            if radix == 4 and gap == WIDTH:  # no turning yet
                _four(
                    x,
                    first,
                    gap,
                    load(x, first + gap),
                    load(x, first + 2 * gap),
                    load(x, first + 3 * gap),
                )
            elif radix == 4:
                _fours(x, first, gap, roots, turn)
            elif radix == 3:
                _threes(x, first, gap, roots, turn)
            elif radix == 5:
                _fives(x, first, gap, roots, turn)
            else:
                _twos(x, first, gap, roots, turn)
        gap *= radix


@inlined
def _times_i(value: Any) -> Any:
    return swapped(value) * signs()


@inlined
def _turned(x: np.ndarray, at: int, roots: np.ndarray, index: int) -> Any:
    value, root = load(x, at), roots[np.uintp(index)]
    return value * root.real + swapped(value) * (signs() * root.imag)


@inlined
def _twos(x: np.ndarray, first: int, gap: int, roots: np.ndarray, turn: int) -> None:
    for j in range(gap // WIDTH):
        at = first + j * WIDTH
        a, b = load(x, at), _turned(x, at + gap, roots, j * turn)
        store(x, at, a + b)
        store(x, at + gap, a - b)


@inlined
def _threes(x: np.ndarray, first: int, gap: int, roots: np.ndarray, turn: int) -> None:
    for j in range(gap // WIDTH):
        at, w = first + j * WIDTH, j * turn
        a, b, c = (
            load(x, at),
            _turned(x, at + gap, roots, w),
            _turned(x, at + 2 * gap, roots, 2 * w),
        )
        even, odd = a - (b + c) * F(0.5), _times_i(b - c) * F(0.75**0.5)
        store(x, at, a + (b + c))
        store(x, at + gap, even + odd)
        store(x, at + 2 * gap, even - odd)


@inlined
def _fours(x: np.ndarray, first: int, gap: int, roots: np.ndarray, turn: int) -> None:
    for j in range(gap // WIDTH):
        at, w = first + j * WIDTH, j * turn
        b, c = _turned(x, at + gap, roots, w), _turned(x, at + 2 * gap, roots, 2 * w)
        _four(x, at, gap, b, c, _turned(x, at + 3 * gap, roots, 3 * w))


@inlined
def _four(x: np.ndarray, at: int, gap: int, b: Any, c: Any, d: Any) -> None:
    a, odd = load(x, at), _times_i(b - d)
    store(x, at, (a + c) + (b + d))
    store(x, at + gap, (a - c) + odd)
    store(x, at + 2 * gap, (a + c) - (b + d))
    store(x, at + 3 * gap, (a - c) - odd)


@inlined
def _fives(x: np.ndarray, first: int, gap: int, roots: np.ndarray, turn: int) -> None:
    for j in range(gap // WIDTH):
        at, w = first + j * WIDTH, j * turn
        a, b, e = (
            load(x, at),
            _turned(x, at + gap, roots, w),
            _turned(x, at + 4 * gap, roots, 4 * w),
        )
        c, d = _turned(x, at + 2 * gap, roots, 2 * w), _turned(x, at + 3 * gap, roots, 3 * w)
        near, far = a + (b + e) * _COS1 + (c + d) * _COS2, a + (b + e) * _COS2 + (c + d) * _COS1
        up = _times_i((b - e) * _SIN1 + (c - d) * _SIN2)
        down = _times_i((b - e) * _SIN2 - (c - d) * _SIN1)
        store(x, at, a + (b + e) + (c + d))
        store(x, at + gap, near + up)
        store(x, at + 2 * gap, far + down)
        store(x, at + 3 * gap, far - down)
        store(x, at + 4 * gap, near - up)
