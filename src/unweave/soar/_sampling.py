"""The tokens that a codebook is learned from: the same ones, however a volume is cut."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from .._core.arrays import is_numpy, namespace, to_host
from .._core.checks import whole
from .._core.scan import Scan
from .._core.threadpool import parallel
from .._ops.points import stratified
from ..blocks import Block
from ._passes import Passes
from .ordinal import lloyd
from .ordinal.rank_table import RankTable
from .ordinal.ranks import at_scales
from .ordinal.sample import places, tokens_at
from .ordinal.signs import channel_pairs, comparable
from .ordinal.token import Token

MAX_SIGNS = 2**28


@dataclass(frozen=True, eq=False)
class _Picks:
    """Voxels, each as the `nth` that is inside in one block's piece of a row."""

    rows: np.ndarray
    """Their places on each axis but the last."""
    starts: np.ndarray
    """Where their pieces start on the last axis."""
    nth: np.ndarray


def sample_tokens(
    images: Sequence[Passes], token: Token, tolerance: float, max_tokens: int, seed: int
) -> lloyd.TokenSample:
    """At most `max_tokens` tokens, with every voxel inside a mask as likely as any other."""
    scales, pairs = images[0].scales, channel_pairs(token, images[0].volume.channels)
    total = min(whole(max_tokens, "max_tokens", 1, 2**24), MAX_SIGNS // len(pairs))
    rng = np.random.default_rng(whole(seed, "seed", 0, 2**63))
    counts = list(map(_counts, images))
    edges = np.cumsum([0, *(int(each.sum()) for each in counts)])
    chosen = [stratified(edges[-1], max(total // len(scales), 1), rng) for _ in scales]

    def take(index: int) -> list[np.ndarray]:
        passes, (low, high) = images[index], edges[index : index + 2]
        own = (at[slice(*np.searchsorted(at, [low, high]))] - low for at in chosen)
        picks = [_picks(counts[index], passes.layout.cuts[-1], at) for at in own]
        read = partial(_tokens, token, scales, passes.rank_tables(), picks)
        return list(map(_joined, zip(*passes.reduce(read, "Sampling", halo=True), strict=True)))

    on_host = all(is_numpy(passes.volume.data) for passes in images)
    taken = (parallel if on_host else map)(take, range(len(images)))
    by_scale = zip(scales, *taken, strict=True)
    groups = [(each, tolerance if scale == 1 else 0.0) for scale, *row in by_scale for each in row]
    return lloyd.TokenSample(groups, pairs)


def _counts(passes: Passes) -> np.ndarray:
    """How many voxels are inside in each block's piece of each row."""
    shape, layout = passes.volume.shape, passes.layout
    counts = np.empty((*shape[:-1], len(layout.chunks[-1])), np.min_scalar_type(shape[-1]))
    found = passes.reduce(_in_rows, "Counting voxels")
    for (place, block), in_rows in zip(layout.blocks.items(), found, strict=True):
        counts[..., place[-1]][block.core[:-1]] = in_rows
    if not counts.any():
        raise passes.volume.nothing_inside()
    return counts


def _in_rows(scan: Scan, block: Block) -> np.ndarray:
    """How many voxels are inside in each row of the block's core."""
    *rows, length = (part.stop - part.start for part in block.core)
    dtype = np.min_scalar_type(length)
    if scan.mask is None:
        return np.full(rows, length, dtype)
    counts = namespace(scan.mask).count_nonzero(scan.mask[block.inner], axis=-1)
    return to_host(counts).astype(dtype)


def _picks(counts: np.ndarray, cuts: Sequence[int], chosen: np.ndarray) -> _Picks:
    """Find the `chosen`-th voxels inside, in the order of the whole volume."""
    pieces = counts.reshape(-1, counts.shape[-1])
    ends = np.cumsum(pieces.sum(axis=1, dtype=np.int64))
    row = np.searchsorted(ends, chosen, "right")
    own = pieces[row].astype(np.int64)
    before = (ends[row] - own.sum(axis=1))[:, None] + np.cumsum(own, axis=1) - own
    piece = (before <= chosen[:, None]).sum(axis=1) - 1
    nth = chosen - before[np.arange(len(row)), piece]
    return _Picks(np.array(np.unravel_index(row, counts.shape[:-1])), np.array(cuts)[piece], nth)


def _tokens(
    token: Token,
    scales: Sequence[int],
    tables: Sequence[RankTable],
    picks: Sequence[_Picks],
    scan: Scan,
    block: Block,
) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each scale, which of its `picks` lie in the block, and their tokens."""
    low, high = np.array([(part.start, part.stop) for part in block.core]).T[..., None]
    corner = np.array([[part.start] for part in block.inner])
    counts, found = _in_rows(scan, block), []
    before = np.cumsum(counts, dtype=np.int64).reshape(counts.shape) - counts
    core = None if scan.mask is None else scan.mask[block.inner]
    views = at_scales(scan.data, scan.mask, scales, tables)
    for scale, pick, view in zip(scales, picks, views, strict=True):
        within = ((low[:-1] <= pick.rows) & (pick.rows < high[:-1])).all(axis=0)
        own = np.flatnonzero(within & (pick.starts == low[-1]))
        chosen = before[*(pick.rows[:, own] - low[:-1])] + pick.nth[own]
        centres = corner + places(tuple((high - low)[:, 0]), core, chosen)
        found.append((own, tokens_at(view, scan.mask, token.offsets * scale, centres)))
    return found


def _joined(found: Sequence[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """The tokens of all blocks, in the order in which they were chosen."""
    if len(found) == 1:
        return found[0][1]
    numbers, tokens = zip(*found, strict=True)
    if len({each.dtype for each in tokens}) > 1:  # only some of the blocks meet the mask's edge
        tokens = tuple(comparable(each, np.True_) for each in tokens)
    return np.hstack(tokens).take(np.argsort(np.concatenate(numbers)), axis=1)
