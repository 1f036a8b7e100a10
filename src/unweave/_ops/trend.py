"""Slow shading, fitted as a polynomial and taken off."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from .._core.arrays import Array, fits_float32, namespace, to_device, to_host
from .._core.scan import Scan
from .grid import along, blank, contract, over_slabs


def subtract_polynomial(values: Array, weight: Array | None, degree: int) -> tuple[float, float]:
    """Subtract the least-squares polynomial in place. Give the sums of squares before and after."""
    xp = namespace(values)
    bases = [
        np.polynomial.legendre.legvander(np.linspace(-1, 1, n), min(degree, (n - 1) // 4)).T
        for n in values.shape[1:]
    ]
    orders = [len(basis) for basis in bases]
    products = [(b[:, None] * b).reshape(len(b) ** 2, -1) for b in bases]
    sums: Any = (
        reduce(np.multiply.outer, [p.sum(1) for p in products])
        if weight is None
        else to_host(contract(weight, products)).astype(float)
    )
    ndim, size = len(bases), math.prod(orders)
    gram = sums.reshape(np.repeat(orders, 2)).transpose(
        *range(0, 2 * ndim, 2), *range(1, 2 * ndim, 2)
    )
    terms = np.array([sum(term) <= degree for term in itertools.product(*map(range, orders))])
    moments = to_host(contract(values, bases)).reshape(-1, size).astype(float)
    coefficients = np.zeros_like(moments)
    system = gram.reshape(size, size)[terms][:, terms]
    coefficients[:, terms] = np.linalg.lstsq(system, moments[:, terms].T, rcond=1e-6)[0].T
    table = to_device(coefficients.reshape(-1, *orders).astype(np.float32), values)
    planes = contract(table, [basis.T for basis in bases[1:]])
    planes = xp.reshape(planes, (values.shape[0], orders[0], -1))
    rows = to_device(bases[0].T.astype(np.float32), values)

    def subtract(part: slice) -> tuple[float, float]:
        slab = values[:, part, ...]
        rest = slab - xp.reshape(rows[part, :] @ planes, slab.shape)
        if weight is not None:
            rest *= weight[part, ...]
        squares = float(xp.sum(slab * slab)), float(xp.sum(rest * rest))
        values[:, part, ...] = rest
        return squares

    before, after = np.sum(over_slabs(subtract, values), axis=0)
    return float(before), float(after)


def detrended(scan: Scan, trend: np.ndarray, positions: Sequence[np.ndarray]) -> Scan:
    """`scan` as float32 less a plane, which `trend` gives by its value at 0 and its slopes.

    `positions` are those of the scan's voxels along each axis. Outside the mask it is 0.
    """
    xp, ndim, narrow = namespace(scan.data), scan.ndim, fits_float32(scan.data)
    values = blank("empty", scan.data.shape, "float32", scan.data)
    levels = to_device(
        trend[0].astype(np.float32 if narrow else float).reshape(-1, *[1] * ndim), values
    )
    first, *rest = (
        xp.stack([along(slope * positions[axis], axis, ndim, values) for slope in slopes])
        for axis, slopes in enumerate(trend[1:])
    )
    plane = sum(rest)

    def subtract(part: slice) -> None:
        slab = xp.astype(scan.data[:, part, ...], levels.dtype) - levels
        slab = xp.astype(slab, xp.float32, copy=False) - (first[:, part, ...] + plane)
        known = slab if scan.mask is None else xp.where(scan.mask[part, ...], slab, 0.0)
        values[:, part, ...] = known

    over_slabs(subtract, values)
    return replace(scan, data=values)
