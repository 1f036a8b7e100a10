"""Vector quantisation of blocks: a mean, then stages of an ordinal class and a gain."""

import math
from dataclasses import dataclass

import numpy as np

from ..._core.progress import progress, track
from ..._core.threadpool import spans
from ..._ops.points import stratified
from . import lloyd
from .nearest import nearest
from .token import Token

_SAMPLE = 2**15
_BLOCKS_A_CODEWORD = 16  # keeps a small image's codebooks small beside it
_LEVELS = 127


@dataclass(frozen=True, eq=False)
class Quantised:
    """``block = step · (mean + Σ gain · template[label] / 127)``, summed over the stages."""

    step: float
    means: np.ndarray
    """int32, ``(blocks,)``."""
    gains: np.ndarray
    """int32, ``(stages, blocks)``."""
    labels: np.ndarray
    """uint8, ``(stages, blocks)``."""
    templates: np.ndarray
    """int8, ``(stages, codewords, voxels)``."""

    def blocks(self, run: slice) -> np.ndarray:
        """A `run` of the blocks that these numbers stand for, a row each."""
        total = np.zeros((len(self.means[run]), self.templates.shape[2]))
        for gains, labels, templates in zip(self.gains, self.labels, self.templates, strict=True):
            total += gains[run, None] * (templates / _LEVELS)[labels[run]]
        return (total + self.means[run, None]) * self.step


def quantise(
    means: np.ndarray, rest: np.ndarray, token: Token, n_codewords: int, stages: int, finest: float
) -> Quantised:
    """Code blocks, with a step of at least `finest`. `rest` has a column for each, and is used up.

    Each stage learns a codebook on what the ones before it left, assigns classes by order alone,
    and keeps the mean shape of each class.
    """
    count, power = len(means), np.mean([np.mean(row**2, dtype=np.float64) for row in rest])
    step = max(math.sqrt(power) * 0.8 * 0.65**stages, finest)
    n_codewords = max(1, min(n_codewords, count // _BLOCKS_A_CODEWORD))
    coded = Quantised(
        step,
        np.rint(means / step).astype(np.int32),
        np.empty((stages, count), np.int32),
        np.empty((stages, count), np.uint8),
        np.empty((stages, n_codewords, token.size), np.int8),
    )
    rng = np.random.default_rng(0)
    for stage in track(range(stages), "Compressing"):
        sample = lloyd.TokenSample([(rest[:, stratified(count, _SAMPLE, rng)], 0.0)], token.pairs)
        with progress(None):
            weights = lloyd.learn(sample, n_codewords, "unit", 5e-3)[0][-1].weights
        labels = nearest(rest, token.pairs, weights)[0]
        coded.templates[stage] = _templates(rest, labels, n_codewords)
        shapes = (coded.templates[stage].T / _LEVELS).astype(np.float32)
        for run in spans(count, 2**16):
            shape = shapes[:, labels[run]]
            fit = (rest[:, run] * shape).sum(axis=0) / np.maximum((shape**2).sum(axis=0), 1)
            coded.gains[stage, run] = gains = np.rint(fit / step)
            rest[:, run] -= shape * (gains * step)
        coded.labels[stage] = labels * (coded.gains[stage] != 0)
    return coded


def block_shape(shape: tuple[int, ...]) -> tuple[int, ...]:
    """A compact block of up to 16 voxels that wastes little at the far borders."""
    block = [1] * len(shape)

    def cost(axis: int) -> tuple[bool, bool, int, int]:
        wider, length = 2 * block[axis], shape[axis]
        return wider >= 2 * length, -length % wider > length / 8, wider, -axis

    for _ in range(4):
        block[min(range(len(shape)), key=cost)] *= 2
    return tuple(block)


def cut(image: np.ndarray, block: tuple[int, ...]) -> np.ndarray:
    """The blocks of `image`, a row each, with the far borders repeated to fill the last."""
    sizes = list(zip(image.shape, block, strict=True))
    padded = np.pad(image, [(0, -length % width) for length, width in sizes], mode="edge")
    split = padded.reshape([n for length, width in sizes for n in (-(-length // width), width)])
    return split.transpose(_apart(image.ndim)).reshape(-1, math.prod(block))


def join(blocks: np.ndarray, shape: tuple[int, ...], block: tuple[int, ...]) -> np.ndarray:
    """Undo `cut`."""
    grid = [-(-length // width) for length, width in zip(shape, block, strict=True)]
    split = blocks.reshape(*grid, *block).transpose(np.argsort(_apart(len(shape))))
    return split.reshape(np.multiply(grid, block))[tuple(map(slice, shape))]


def _apart(ndim: int) -> list[int]:
    return [*range(0, 2 * ndim, 2), *range(1, 2 * ndim, 2)]


def _templates(rest: np.ndarray, labels: np.ndarray, n_codewords: int) -> np.ndarray:
    """Each class's mean shape, in which strong blocks count most, with a peak of 127."""
    strength = np.sqrt(sum(row**2 for row in rest))
    sums = np.stack([np.bincount(labels, row * strength, n_codewords) for row in rest], axis=1)
    return np.rint(_LEVELS * sums / np.maximum(np.abs(sums).max(axis=1, keepdims=True), 1e-300))
