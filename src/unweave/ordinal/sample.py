"""A bounded sample of tokens, spread over a whole image."""

import numpy as np

from .._jit import kernel
from .blur import mirror
from .signs import comparable


def spread(total: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """One random number from each of `count` equal runs of ``range(total)``, or all of them."""
    if total <= count:
        return np.arange(total)
    edges = np.linspace(0, total, count + 1).astype(np.int64)
    return rng.integers(edges[:-1], edges[1:])


def gather(
    data: np.ndarray, inside: np.ndarray | None, offsets: np.ndarray, chosen: np.ndarray
) -> np.ndarray:
    """The values at `offsets` from the `chosen`-th voxels inside, with mirrored borders.

    There is a column for each token, and a row for each channel and offset. Outside is NaN.
    """
    shape = data.shape[1:]
    centres = np.unravel_index(chosen if inside is None else _nth(inside.ravel(), chosen), shape)
    where = tuple(
        mirror(centre + offset[:, None], length)
        for centre, offset, length in zip(centres, offsets.T, shape, strict=True)
    )
    values = np.stack([channel[where] for channel in data])
    values = comparable(values, None if inside is None else inside[where])
    return values.reshape(len(data) * len(offsets), len(chosen))


@kernel
def _nth(inside: np.ndarray, ascending: np.ndarray) -> np.ndarray:
    """``flatnonzero(inside)[ascending]``, without the list of every voxel."""
    places = np.empty_like(ascending)
    place, seen = 0, 0
    for i in range(len(ascending)):
        while seen <= ascending[i]:
            ahead = inside[place : place + ascending[i] + 1 - seen]
            for x in range(len(ahead)):
                seen += ahead[x]
            place += len(ahead)
        places[i] = place - 1
    return places
