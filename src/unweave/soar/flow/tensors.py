"""Fields of small symmetric matrices, with their two indices first."""

import math

import numpy as np

from ..._core.threadpool import parallel, spans


def symmetric(upper: np.ndarray) -> np.ndarray:
    """Matrices with their indices first, from the rows of their upper triangles."""
    ndim = math.isqrt(2 * len(upper))
    index, (i, j) = np.empty((ndim, ndim), int), np.triu_indices(ndim)
    index[i, j] = index[j, i] = range(len(upper))
    return upper[index]


def principal(tensor: np.ndarray) -> np.ndarray:
    """The eigenvalues of symmetric tensors with their indices first, from the greatest down."""
    flat = tensor.reshape(len(tensor), len(tensor), -1)
    out = np.empty(flat.shape[1:], np.float32)

    def work(run: slice) -> None:
        out[:, run] = _eigenvalues(flat[..., run])

    parallel(work, spans(out.shape[1], 2**14))
    return out.reshape(tensor.shape[1:])


def _eigenvalues(tensor: np.ndarray) -> list[np.ndarray]:
    """In closed form: in 3D, by the trigonometric solution of the cubic."""
    n = len(tensor)
    mean = np.trace(tensor, dtype=float) / n
    rest = tensor - np.multiply.outer(np.eye(n), mean)
    size = np.sqrt(np.einsum("ij...,ij...->...", rest, rest) / (n * (n - 1)))
    if n == 2:
        return [mean + size, mean - size]
    volume = (rest[0] * np.cross(rest[1], rest[2], axis=0)).sum(axis=0)
    angle = np.arccos(np.clip(volume / (2 * size**3 + 1e-300), -1, 1)) / 3
    return [mean + 2 * size * np.cos(angle - k * np.pi / 1.5) for k in range(3)]
