"""The paper's global distances (eqs. 5 to 9), and PSNR.

Each takes maps as the rows of an array, and gives the distances from one `row` to all of them,
or with None from all to all.
"""

from collections.abc import Callable

import numpy as np

from .._core.threadpool import parallel, spans
from .histograms import BINS, joint_histograms

Measure = Callable[[np.ndarray, int | None], np.ndarray]


def correlation(values: np.ndarray, row: int | None) -> np.ndarray:
    """(1 − √((1 + ρ) / 2))². A constant map has ρ = 0 with every other."""
    means = np.array(parallel(np.mean, values), values.dtype)[:, None]

    def products(part: slice) -> tuple[np.ndarray, np.ndarray]:
        centred = values[:, part] - means
        left = centred if row is None else centred[[row]]
        return left @ centred.T, np.einsum("ij,ij->i", centred, centred)

    cross, squares = (
        np.sum(x, 0, float)
        for x in zip(*parallel(products, spans(values.shape[1], 8192)), strict=True)
    )
    varies = squares > values.shape[1] * (4 * np.finfo(values.dtype).eps * means[:, 0]) ** 2
    lengths = np.where(varies, np.sqrt(squares), np.inf)
    return from_correlation(cross / lengths / (lengths[:, None] if row is None else lengths[row]))


def from_correlation(rho: np.ndarray) -> np.ndarray:
    return (1 - np.sqrt((1 + np.clip(np.asarray(rho, float), -1, 1)) / 2)) ** 2


def from_similarity(similarity: np.ndarray) -> np.ndarray:
    """(1 − √s)², for a similarity from 0 to 1."""
    return (1 - np.sqrt(np.clip(similarity, 0, 1))) ** 2


def mutual_information(joint: np.ndarray) -> np.ndarray:
    """Of NI = 2 I(X, Y) / (H(X) + H(Y))."""
    both = _entropy(joint.sum(-1)) + _entropy(joint.sum(-2))
    return from_similarity(_ratio(2 * (both - _entropy(joint).sum(-1)), both))


def correlation_ratio(joint: np.ndarray) -> np.ndarray:
    """1 − √max(η²(X|Y), η²(Y|X)), with η²(X|Y) = Var E(X|Y) / Var X."""

    def explained(p: np.ndarray) -> np.ndarray:
        x = np.arange(BINS) - (p.sum(-1) @ np.arange(BINS))[..., None]
        between = _ratio((x[..., None] * p).sum(-2) ** 2, p.sum(-2)).sum(-1)
        return _ratio(between, (x**2 * p.sum(-1)).sum(-1))

    return 1 - np.sqrt(np.clip(np.maximum(explained(joint), explained(joint.mT)), 0, 1))


def toussaint(joint: np.ndarray) -> np.ndarray:
    """Of T = Σ P − 2PQ / (P + Q), with Q the product of the marginals, over its greatest value."""
    q = _independent(joint)
    t = (joint - _ratio(2 * joint * q, joint + q)).sum((-2, -1))
    return from_similarity(t / (1 - 2 / (BINS + 1)))


def lin(joint: np.ndarray) -> np.ndarray:
    """Of K = Σ P log(2P / (P + Q)), over its greatest value."""
    k = (joint * _log(_ratio(2 * joint, joint + _independent(joint)))).sum((-2, -1))
    return from_similarity(k / np.log(2 * BINS / (BINS + 1)))


def psnr(values: np.ndarray) -> np.ndarray:
    """1 / (1 + PSNR in dB), of the maps each scaled to the range 0 to 1."""
    low, span = values.min(1, keepdims=True), np.ptp(values, axis=1, keepdims=True)
    scaled = _ratio((values - low).astype(float), span)
    products = scaled @ scaled.T / values.shape[1]
    error = np.diag(products) + np.diag(products)[:, None] - 2 * products
    return np.where(error > 1e-14, 1 / (1 - 10 * np.log10(np.clip(error, 1e-14, 1))), 0)


def _independent(joint: np.ndarray) -> np.ndarray:
    return joint.sum(-1, keepdims=True) * joint.sum(-2, keepdims=True)


def _ratio(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.divide(a, b, out=np.zeros_like(a), where=b > 1e-300)


def _log(p: np.ndarray) -> np.ndarray:
    return np.log(p, out=np.zeros_like(p), where=p > 0)


def _entropy(p: np.ndarray) -> np.ndarray:
    return -(p * _log(p)).sum(-1)


def _of_histograms(formula: Callable[[np.ndarray], np.ndarray]) -> Measure:
    def measure(values: np.ndarray, row: int | None) -> np.ndarray:
        if row is not None:
            return formula(joint_histograms(values, [row]))
        found, upper = np.zeros((len(values), len(values))), np.triu_indices(len(values), 1)
        found[upper] = formula(joint_histograms(values, None)[upper])
        return found + found.T

    return measure


MEASURES: dict[str, Measure] = {"correlation": correlation} | {
    formula.__name__: _of_histograms(formula)
    for formula in (mutual_information, correlation_ratio, toussaint, lin)
}
