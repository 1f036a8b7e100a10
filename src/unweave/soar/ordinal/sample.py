"""A bounded sample of tokens, spread over a whole image."""

import numpy as np

from ..._core.arrays import Array, is_numpy, namespace, to_device, to_host
from ..._core.jit import kernel
from ..._ops.grid import mirror
from .signs import comparable, sortable


def gather(data: Array, mask: Array | None, offsets: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """The tokens around the `chosen`-th voxels inside."""
    return tokens_at(data, mask, offsets, places(data.shape[1:], mask, chosen))


def places(shape: tuple[int, ...], mask: Array | None, chosen: np.ndarray) -> np.ndarray:
    """Where the `chosen`-th voxels inside are, a row for each axis. `chosen` must ascend."""
    if mask is not None and is_numpy(mask):
        chosen = _nth(mask.ravel(), chosen)
    elif mask is not None:
        xp = namespace(mask)
        every = xp.nonzero(xp.reshape(mask, (-1,)))[0]
        chosen = to_host(xp.take(every, to_device(chosen, mask)))
    return np.array(np.unravel_index(chosen, shape))


def tokens_at(
    data: Array, mask: Array | None, offsets: np.ndarray, centres: np.ndarray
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
    values = comparable(values, None if mask is None else to_host(mask[where]))
    return values.reshape(data.shape[0] * len(offsets), centres.shape[1])


@kernel
def _nth(mask: np.ndarray, ascending: np.ndarray) -> np.ndarray:
    """``flatnonzero(inside)[ascending]``, without the list of every voxel."""
    places = np.empty_like(ascending)
    place, seen = 0, 0
    for i in range(len(ascending)):
        while seen <= ascending[i]:
            ahead = mask[place : place + ascending[i] + 1 - seen]
            for x in range(len(ahead)):
                seen += ahead[x]
            place += len(ahead)
        places[i] = place - 1
    return places
