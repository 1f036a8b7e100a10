"""Hierarchical clustering of a distance matrix, and the paper's choice of where to cut."""

import numpy as np

_MOST = 10  # over all counts, the index would choose nearly all singletons


def tree(distances: np.ndarray, method: str) -> np.ndarray:
    """SciPy's linkage matrix, for two items or more."""
    from scipy.cluster.hierarchy import linkage

    return np.asarray(linkage(distances[np.triu_indices(len(distances), 1)], method))


def levels(distances: np.ndarray, method: str) -> list[tuple[float, list[list[int]]]]:
    """The clusters after each join, with its height, from all singletons to one cluster."""
    clusters = {i: [i] for i in range(len(distances))}
    found = [(0.0, list(clusters.values()))]
    joins = tree(distances, method) if len(distances) > 1 else ()
    for new, (a, b, height, _) in enumerate(joins, start=len(distances)):
        clusters[new] = sorted(clusters.pop(int(a)) + clusters.pop(int(b)))
        found.append((float(height), sorted(clusters.values())))
    return found


def pal_biswas(distances: np.ndarray, clusters: list[list[int]]) -> float:
    """Davies and Bouldin's index, with a cluster's longest spanning-tree edge as its diameter.

    It is the mean over clusters of the worst (diameter + other's diameter) / mean distance between.
    """
    diameters = np.array(
        [tree(distances[np.ix_(c, c)], "single")[-1, 2] if len(c) > 1 else 0.0 for c in clusters]
    )
    between = np.array([[distances[np.ix_(a, b)].mean() for b in clusters] for a in clusters])
    np.fill_diagonal(between, np.inf)
    return float(((diameters + diameters[:, None]) / np.maximum(between, 1e-12)).max(1).mean())


def complete_link(distances: np.ndarray, count: int | None) -> list[list[int]]:
    """The paper's clusters: `count` of them, or else the 2 to 10 that have the least index."""
    cuts = [clusters for _, clusters in reversed(levels(distances, "complete"))]
    if count is not None or len(cuts) == 1:
        return cuts[min(count or 1, len(cuts)) - 1]
    return min(cuts[1 : max(2, min(_MOST, len(cuts) - 1))], key=lambda c: pal_biswas(distances, c))
