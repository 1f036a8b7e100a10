"""A search for one shift of the whole frame, for when the coarse levels had nothing to follow."""

import math

import numpy as np
from scipy import fft

from ..._core import threadpool
from .pyramid import Frame


def or_shift(flow: np.ndarray, a: Frame, b: Frame, radius: float) -> np.ndarray:
    """`flow`, unless a shift of up to `radius` whole voxels matches the frames twice as well.

    The frames must have a mean near 0. Fine speckle, and samples too small to halve, need this.
    """
    reach = [min(math.ceil(radius), length // 2) for length in a.shape]
    size = [fft.next_fast_len(n + r, real=True) for n, r in zip(a.shape, reach, strict=True)]
    first, second = (f.values if f.mask is None else f.values * f.mask for f in (a, b))
    spectra = [fft.rfftn(each, size, workers=threadpool.count()) for each in (first, second)]
    products = fft.irfftn((spectra[0].conj() * spectra[1]).sum(axis=0), size)
    near = products[np.ix_(*(np.arange(-r, r + 1) for r in reach))]
    moved, valid = b.moved(flow, a.mask)
    if near.max() <= 2 * max((first * moved * valid).sum(), 0):
        return flow
    shift = np.subtract(np.unravel_index(near.argmax(), near.shape), reach)
    return np.stack([np.full(a.shape, along, np.float32) for along in shift])
