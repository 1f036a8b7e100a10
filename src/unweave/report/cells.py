"""One value for each cell of a slice: the mean of a map, or the mode of labels."""

import itertools

import numpy as np


def cell_means(frame: np.ndarray, cell: tuple[int, int]) -> np.ndarray:
    """Along the first two axes. A cell is NaN if most of its values are."""
    if cell == (1, 1):
        return frame
    first, *_ = members = _members(frame, cell)
    sums, (known, counts) = np.zeros(first.shape), np.zeros((2, *first.shape), np.int32)
    for member in members:
        corner, finite = np.s_[: member.shape[0], : member.shape[1]], np.isfinite(member)
        sums[corner] += np.where(finite, member, 0)
        known[corner] += finite
        counts[corner] += 1
    return np.where(2 * known < counts, np.nan, sums / np.maximum(known, 1)).astype(frame.dtype)


def cell_modes(frame: np.ndarray, cell: tuple[int, int]) -> np.ndarray:
    """Along the first two axes. Of labels that tie, the one nearest to the cell's middle wins."""
    if cell == (1, 1):
        return frame
    members = list(map(np.ascontiguousarray, _members(frame, cell)))  # each is read often
    votes = [np.ones(member.shape, np.uint16) for member in members]
    for i, j in itertools.combinations(range(len(members)), 2):
        corner = tuple(map(slice, np.minimum(members[i].shape, members[j].shape)))
        same = members[i][corner] == members[j][corner]
        votes[i][corner] += same
        votes[j][corner] += same
    modes, most = members[0].copy(), np.zeros_like(votes[0])
    offsets = np.indices(cell).reshape(2, -1).T - np.subtract(cell, 1) / 2
    for i in np.argsort(np.hypot(*offsets.T), kind="stable"):
        corner = tuple(map(slice, members[i].shape))
        np.copyto(modes[corner], members[i], where=votes[i] > most[corner])
        np.maximum(most[corner], votes[i], out=most[corner])
    return modes


def _members(frame: np.ndarray, cell: tuple[int, int]) -> list[np.ndarray]:
    """For each place within a cell, the value that every cell has there."""
    return [frame[i :: cell[0], j :: cell[1]] for i, j in np.ndindex(cell)]
