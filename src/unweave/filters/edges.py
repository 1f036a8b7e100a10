"""The part of an image that its strong edges make. On the host."""

import numpy as np
import scipy.fft

from .. import _threads
from .field import Field

_STRONG = 6.0  # times the median of the squared gradient


def edges(values: np.ndarray, field: Field) -> np.ndarray:
    """The image whose gradient is that of `values` where that is strong, and 0 elsewhere.

    It comes as its `cosine_transform`. Most of a natural image's long waves are in it.
    """
    from scipy import ndimage

    axes = range(1, values.ndim)
    slopes = [np.diff(values, axis=axis, append=values.take([-1], axis)) for axis in axes]
    energy = ndimage.gaussian_filter(sum((s * s).sum(0) for s in slopes), 1.0, truncate=2)
    known = energy if field.inside is None else energy[field.inside]
    level = _STRONG * np.median(known.ravel()[:: 1 + 2 * (known.size >> 19)]) + 1e-12
    strong = 1 - 1 / (1 + (energy / level) ** 2)
    zero = np.float32(0)
    curvature = sum(
        np.diff(s * strong, axis=a, prepend=zero) for a, s in zip(axes, slopes, strict=True)
    )
    laplacian = sum(np.ix_(*(2 * np.cos(np.pi * np.arange(n) / n) - 2 for n in field.shape)))
    return cosine_transform(np.asarray(curvature)) / np.where(laplacian, laplacian, np.inf).astype(
        np.float32
    )


def cosine_transform(values: np.ndarray, *, inverse: bool = False) -> np.ndarray:
    """The orthonormal DCT of an array with channels first."""
    transform = scipy.fft.idctn if inverse else scipy.fft.dctn
    return transform(values, axes=range(1, values.ndim), norm="ortho", workers=_threads.count())


def cosine_radii(field: Field) -> np.ndarray:
    """The physical frequency of each term of a `cosine_transform`."""
    axes = (
        np.arange(n, dtype=np.float32) / (2 * n * d)
        for n, d in zip(field.shape, field.spacing, strict=True)
    )
    return np.sqrt(sum(f * f for f in np.ix_(*axes)))
