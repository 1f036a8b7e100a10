"""Tokens: which voxels around a centre are compared with which."""

from typing import Any, Self

import numpy as np

from ..._core.checks import whole
from ...errors import InputError

MAX_PAIRS = 8192
MAX_WIDTH = 255


class Token:
    """A small mask, and the pairs of its voxels whose order is recorded.

    Parameters
    ----------
    mask
        2D or 3D, nonzero at the token's voxels. Its centre is at ``shape // 2``.
    pairs
        ``"full"`` links every two voxels, ``"centre"`` links each to the one nearest the centre,
        and ``"adjacent"`` links those that touch, corners included. Or give the links as pairs of
        voxel numbers, counted from 0 in row-major order over the nonzero voxels.

    Attributes
    ----------
    offsets
        Shape ``(q, ndim)``: each voxel's position relative to the centre.
    pairs
        Shape ``(m, 2)``. Signs are antisymmetric, so each link is kept one way only.

    Examples
    --------
    >>> len(unweave.soar.Token.square(3).pairs)
    36
    """

    def __init__(self, mask: Any, pairs: Any = "full") -> None:
        self.mask = _checked_mask(mask)
        self.offsets = np.argwhere(self.mask) - np.array(self.mask.shape) // 2
        pairs = "full" if pairs is None else pairs
        named = isinstance(pairs, str)
        self.pairs = _link(self.offsets, pairs) if named else _checked_pairs(pairs, self.size)
        if not 0 < len(self.pairs) <= MAX_PAIRS:
            raise InputError(
                f"a token needs 1 to {MAX_PAIRS} pairs, not {len(self.pairs)}: "
                "change its size or its pairs"
            )
        for array in (self.mask, self.offsets, self.pairs):
            array.flags.writeable = False

    @classmethod
    def square(cls, width: int = 3, ndim: int = 2, pairs: Any = "full") -> Self:
        """A square, or a cube."""
        return cls(np.ones(_grid(width, ndim).shape[1:], bool), pairs)

    @classmethod
    def cross(cls, width: int = 3, ndim: int = 2, pairs: Any = "full") -> Self:
        """A line through the centre along each axis."""
        return cls(np.count_nonzero(_grid(width, ndim), axis=0) <= 1, pairs)

    @classmethod
    def tee(cls, width: int = 3, ndim: int = 2, pairs: Any = "full") -> Self:
        """A stem along the first axis, under a bar (in 3D, under a cross)."""
        grid = _grid(width, ndim)
        off_stem = np.count_nonzero(grid[1:], axis=0)
        return cls((off_stem == 0) | ((off_stem == 1) & (grid[0] == grid.min())), pairs)

    @classmethod
    def ball(cls, radius: int = 2, ndim: int = 2, pairs: Any = "full") -> Self:
        """The voxels within `radius` of the centre."""
        grid = _grid(2 * whole(radius, "radius", 1, MAX_WIDTH // 2) + 1, ndim)
        return cls((grid**2).sum(axis=0) <= radius**2, pairs)

    @property
    def ndim(self) -> int:
        return self.mask.ndim

    @property
    def size(self) -> int:
        """The paper's q: the number of voxels."""
        return len(self.offsets)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Token)
            and np.array_equal(self.mask, other.mask)
            and np.array_equal(self.pairs, other.pairs)
        )

    def __hash__(self) -> int:
        return hash((self.offsets.tobytes(), self.pairs.tobytes()))

    def __repr__(self) -> str:
        return f"Token(shape={self.mask.shape}, voxels={self.size}, pairs={len(self.pairs)})"


def _grid(width: int, ndim: int) -> np.ndarray:
    shape = (whole(width, "a token's width", 2, MAX_WIDTH),) * whole(ndim, "ndim", 2, 3)
    return np.indices(shape, np.int32) - width // 2


def _checked_mask(values: Any) -> np.ndarray:
    mask = np.asarray(values)
    if mask.dtype.kind not in "biuf" or mask.ndim not in (2, 3) or max(mask.shape) > MAX_WIDTH:
        raise InputError(f"a token's mask must be a 2D or 3D array at most {MAX_WIDTH} wide")
    if not 2 <= np.count_nonzero(mask) <= 1024:
        raise InputError(f"a token needs 2 to 1024 voxels, not {np.count_nonzero(mask)}")
    return mask != 0


def _link(offsets: np.ndarray, connectivity: str) -> np.ndarray:
    pairs = np.stack(np.triu_indices(len(offsets), 1), axis=1)
    if connectivity == "full":
        return pairs
    if connectivity in ("centre", "center"):
        return pairs[(pairs == (offsets**2).sum(axis=1).argmin()).any(axis=1)]
    if connectivity == "adjacent":
        return pairs[np.abs(offsets[pairs[:, 0]] - offsets[pairs[:, 1]]).max(axis=1) == 1]
    raise InputError(f"pairs must be 'full', 'centre', 'adjacent' or a list, not {connectivity!r}")


def _checked_pairs(values: Any, size: int) -> np.ndarray:
    problem = InputError(f"pairs must each name two different voxels, numbered 0 to {size - 1}")
    try:
        pairs = np.asarray(values)
    except ValueError:
        raise problem from None
    if pairs.dtype.kind not in "iu" or pairs.shape[1:] != (2,):
        raise problem
    if ((pairs < 0) | (pairs >= size)).any() or (pairs[:, 0] == pairs[:, 1]).any():
        raise problem
    return np.unique(np.sort(pairs.astype(np.int64), axis=1), axis=0)
