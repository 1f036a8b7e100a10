"""Kernel ridge classification of samples that each come as several views."""

from dataclasses import dataclass

import numpy as np

from ..._core.threadpool import spans

_MAX_CENTRES = 4096
_BATCH = 1024


@dataclass(frozen=True, eq=False)
class Ridge:
    """``scores = exp(-|view - centre|² / width) @ coefficients``, averaged over the views."""

    centres: np.ndarray
    width: float
    coefficients: np.ndarray

    def scores(self, views: np.ndarray) -> np.ndarray:
        """A score for each class, near 1 for the right one and 0 for the others."""
        rows = views.reshape(-1, views.shape[-1])
        runs = spans(len(rows), _BATCH)
        each = [_kernel(rows[run], self.centres, self.width) @ self.coefficients for run in runs]
        mean = np.concatenate(each).reshape(*views.shape[:2], -1).mean(axis=1)
        return mean + 1 / self.coefficients.shape[1]


def fit(views: np.ndarray, classes: np.ndarray, alpha: float) -> Ridge:
    """Fit `views`, of shape ``(samples, views, features)``, to `classes` numbered from 0.

    Every view is a centre, up to a bound that keeps the model and the solve small (Nyström).
    """
    rows = views.reshape(-1, views.shape[-1])
    n_classes = classes.max() + 1
    targets = np.repeat(np.eye(n_classes)[classes] - 1 / n_classes, views.shape[1], axis=0)
    centres = rows[np.sort(np.random.default_rng(0).permutation(len(rows))[:_MAX_CENTRES])]
    width = 4 * float(centres.var(axis=0, dtype=np.float64).sum()) + 1e-9
    normal = alpha * _kernel(centres, centres, width) + 1e-8 * np.eye(len(centres))
    right = np.zeros((len(centres), n_classes))
    for run in spans(len(rows), _BATCH):
        near = _kernel(rows[run], centres, width)
        normal += near.T @ near
        right += near.T @ targets[run]
    return Ridge(centres, width, np.linalg.solve(normal, right))


def _kernel(rows: np.ndarray, centres: np.ndarray, width: float) -> np.ndarray:
    a, b = rows.astype(np.float64), centres.astype(np.float64)
    squared = np.einsum("ij,ij->i", a, a)[:, None] + np.einsum("ij,ij->i", b, b) - 2 * a @ b.T
    return np.exp(-np.maximum(squared, 0) / width)
