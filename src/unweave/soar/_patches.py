"""The paper's equations on single patches."""

from typing import Any

import numpy as np

from .._core.arrays import as_array, to_host
from .._core.checks import number
from ..errors import InputError
from ..image import Image
from .ordinal.signs import signs
from .ordinal.token import Token

__all__ = ["Token", "association", "similarity"]

_MAX_VOXELS = 4096


def association(
    *patches: Any, token: Token | None = None, mask: Any | None = None, tolerance: float = 0.0
) -> np.ndarray:
    """``T[i, j] = Σ sgn(V[i] - V[j])`` over the patches: eq. 1 for one, eq. 2 for an ensemble.

    Voxels are numbered in row-major order. With a `token`, whose shape the patches must have, only
    its voxels are numbered and only its pairs are linked. A pair counts 0 if either voxel is NaN
    or outside `mask`, or if they differ by `tolerance` or less.

    Returns
    -------
    matrix : ndarray
        T, of shape ``(q, q)`` for q voxels.

    References
    ----------
    .. [1] Y. Ozturk and H. Abut, A Novel Similarity Measure for Compression and Classification.

    Examples
    --------
    >>> unweave.soar.association([[5, 9]]).tolist()
    [[0, -1], [1, 0]]
    """
    tolerance = number(tolerance, "tolerance")
    if not patches:
        raise InputError("there are no patches: give at least one")
    arrays = [_numbers(patch) for patch in patches]
    shape = arrays[0].shape if token is None else token.mask.shape
    used = np.ones(shape, bool) if token is None else token.mask
    size = int(used.sum())
    if not 2 <= size <= _MAX_VOXELS:
        raise InputError(f"a patch needs 2 to {_MAX_VOXELS} voxels, not {size}")
    pairs = np.stack(np.triu_indices(size, 1), axis=1) if token is None else token.pairs
    half = np.zeros((size, size), np.int64)
    for patch, values in zip(patches, arrays, strict=True):
        masks = [_numbers(m) for m in (mask, _own_mask(patch)) if m is not None]
        if other := {array.shape for array in (values, *masks)} - {shape}:
            raise InputError(f"patches, mask and token must match: {other.pop()} is not {shape}")
        known = np.all([used, *(np.abs(m) > 0 for m in masks)], axis=0)[used]
        half[*pairs.T] += signs(values[used], pairs, tolerance) * known[pairs].all(axis=1)
    return half - half.T


def similarity(
    patch_a: Any,
    patch_b: Any,
    token: Token | None = None,
    *,
    mask: Any | None = None,
    tolerance: float = 0.0,
) -> int:
    """``E = Σ sgn(a[i] - a[j]) sgn(b[i] - b[j])`` over ordered pairs of voxels (eq. 4).

    For q voxels without ties it runs from ``q² - q``, for the same order, to its negative. The
    options are those of `association`. Against an ensemble (eq. 5), E is
    ``(association(*stored) * association(patch)).sum()``.

    Returns
    -------
    similarity : int
        The pairs whose order agrees, less those whose order differs.

    References
    ----------
    .. [1] Y. Ozturk and H. Abut, A Novel Similarity Measure for Compression and Classification.

    Examples
    --------
    >>> unweave.soar.similarity([[1, 2], [3, 4]], [[1, 5], [7, 90]])
    12
    """
    if (shape_a := _numbers(patch_a).shape) != (shape_b := _numbers(patch_b).shape):
        raise InputError(f"the patches must have one shape, not {shape_a} and {shape_b}")
    a, b = (association(p, token=token, mask=mask, tolerance=tolerance) for p in (patch_a, patch_b))
    return int(np.vdot(a, b))


def _own_mask(patch: Any) -> Any | None:
    if isinstance(patch, np.ma.MaskedArray):
        return ~np.ma.getmaskarray(patch)
    return patch.mask if isinstance(patch, Image) else None


def _numbers(patch: Any) -> np.ndarray:
    problem = InputError("a patch, and its mask, must be an array of real numbers")
    try:
        array = to_host(as_array(patch.data if isinstance(patch, Image) else patch))
    except ValueError:
        raise problem from None
    if array.dtype.kind not in "biuf":
        raise problem
    return array
