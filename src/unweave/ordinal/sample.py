"""A bounded sample of tokens, spread over a whole image."""

import numpy as np

from .._array import Array, is_numpy, namespace, to_device, to_host
from .._jit import kernel
from .blur import mirror
from .signs import comparable, sortable


def spread(total: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """One random number from each of `count` equal runs of ``range(total)``, or all of them."""
    if total <= count:
        return np.arange(total)
    edges = np.linspace(0, total, count + 1).astype(np.int64)
    return rng.integers(edges[:-1], edges[1:])


def gather(
    data: Array, inside: Array | None, offsets: np.ndarray, chosen: np.ndarray
) -> np.ndarray:
    """The tokens around the `chosen`-th voxels inside."""
    return tokens_at(data, inside, offsets, places(data.shape[1:], inside, chosen))


def places(shape: tuple[int, ...], inside: Array | None, chosen: np.ndarray) -> np.ndarray:
    """Where the `chosen`-th voxels inside are, a row for each axis. `chosen` must ascend."""
    if inside is not None and is_numpy(inside):
        chosen = _nth(inside.ravel(), chosen)
    elif inside is not None:
        xp = namespace(inside)
        every = xp.nonzero(xp.reshape(inside, (-1,)))[0]
        chosen = to_host(xp.take(every, to_device(chosen, inside)))
    return np.array(np.unravel_index(chosen, shape))


def tokens_at(
    data: Array, inside: Array | None, offsets: np.ndarray, centres: np.ndarray
) -> np.ndarray:
    """The values at `offsets` from the `centres`, with mirrored borders, on the host.

    There is a column for each token, and a row for each channel and offset. Outside is NaN.
    """
    where = tuple(
        to_device(mirror(centre + offset[:, None], length), data)
        for centre, offset, length in zip(centres, offsets.T, data.shape[1:], strict=True)
    )
    data = data if is_numpy(data) else sortable(data)
    values = np.stack([to_host(data[channel, ...][where]) for channel in range(data.shape[0])])
    values = comparable(values, None if inside is None else to_host(inside[where]))
    return values.reshape(data.shape[0] * len(offsets), centres.shape[1])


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
