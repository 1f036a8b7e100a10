"""Measures of a segmentation against its truth."""

import numpy as np
from scipy.optimize import linear_sum_assignment


def overlaps(found: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The share of the image in each found class (a row) and true class (a column)."""
    rows, columns = (np.unique(a, return_inverse=True)[1].ravel() for a in (found, truth))
    width = columns.max() + 1
    counts = np.bincount(rows * width + columns, minlength=(rows.max() + 1) * width)
    return counts.reshape(-1, width) / len(rows)


def accuracy(found: np.ndarray, truth: np.ndarray) -> float:
    """The share of voxels that are right under the best one-to-one matching of labels."""
    table = overlaps(found, truth)
    return float(table[linear_sum_assignment(table, maximize=True)].sum())


def correct_regions(found: np.ndarray, truth: np.ndarray) -> float:
    """The share of the image in overlaps that cover 75% of both a found and a true class."""
    table = overlaps(found, truth)
    larger = np.maximum(table.sum(axis=0), table.sum(axis=1)[:, None])
    return float(table[table >= 0.75 * larger].sum())


def errors(found: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Where `found` is wrong under the matching of `accuracy`."""
    rows, columns = linear_sum_assignment(overlaps(found, truth), maximize=True)
    wrong = np.ones(found.shape, bool)
    for label, true in zip(np.unique(found)[rows], np.unique(truth)[columns], strict=True):
        wrong[(found == label) & (truth == true)] = False
    return wrong


def mean_iou(found: np.ndarray, truth: np.ndarray) -> float:
    """The true classes' mean intersection over union, under the best one-to-one matching.

    Where `truth` is 0 nothing is scored, and where `found` is 0 it matches no class.
    """
    found, truth = found[truth > 0], truth[truth > 0]
    table = overlaps(found, truth)
    ious = table / (table.sum(axis=0) + table.sum(axis=1)[:, None] - table)
    ious = ious[np.unique(found) > 0]
    return float(ious[linear_sum_assignment(ious, maximize=True)].sum() / table.shape[1])
