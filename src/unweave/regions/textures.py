"""A classifier of textures: fitted to labelled cells, and applied by local steps."""

import math
from dataclasses import dataclass

import numpy as np

from .cells import interior, renumbered, spread_out
from .discriminant import PIN, Discriminant, evidence, mean_field
from .features import ENERGY, MEAN, ORDER, Description, Recipe
from .kmeans import group_sums
from .outline import outline

_SMALLEST_PART = 30  # cells
_ROUNDS = 6


@dataclass(frozen=True, eq=False)
class Textures:
    """Each class is known as a whole, and by its parts, which may look rather different."""

    recipe: Recipe
    wholes: Discriminant
    parts: Discriminant
    owners: np.ndarray
    """The class of each part."""
    trust: np.ndarray
    """The chance that each part was put in the right class."""

    @classmethod
    def fit(
        cls,
        recipe: Recipe,
        described: Description,
        labels: np.ndarray,
        patches: np.ndarray,
        doubt: np.ndarray,
    ) -> "Textures":
        """From each cell's class. The parts are what the classes hold of each patch."""
        count = labels.max() + 1
        parts = np.where(labels >= 0, patches * count + labels, -1)
        small = np.bincount(parts.ravel() + 1)[parts + 1] < _SMALLEST_PART
        orphans = np.bincount(labels[~small & (labels >= 0)], minlength=count) == 0
        parts = np.where(small, np.where(orphans[labels], labels, -1), parts)
        owners, parts = np.unique(parts[parts >= 0]) % count, renumbered(parts)
        sums, sizes = group_sums(doubt.reshape(-1, 1), parts, len(owners))
        wholes, pieces = (
            Discriminant.fit(described.smooth, groups, described.spread)
            for groups in (labels, parts)
        )
        return cls(recipe, wholes, pieces, owners, 1 - sums[:, 0] / sizes)

    def classify(
        self, described: Description, spacing: tuple[float, ...], seeds: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each voxel's class and confidence. `seeds` has a class, or −1, for each cell."""
        native = spacing == self.recipe.spacing
        usable = None if native else self.recipe.shared_with(spacing)
        logits, trust = self._logits(described, usable, np.zeros(len(described.families)), seeds)
        first = np.count_nonzero(described.families == ENERGY)
        shares = np.split(self.wholes.means, first + np.cumsum([0, *self.recipe.n_codes]), 1)[1:-1]
        codes = described.codes if native else []
        return outline(logits, trust, described.grid, codes, shares[: len(codes)])

    def calibration(
        self, described: Description, spacing: tuple[float, ...]
    ) -> tuple[float, np.ndarray]:
        """The gain and offset that give each class of an image the tones it had in the fit.

        The classes are first told apart by what gain and offset do not change.
        """
        families, usable = described.families, self.recipe.shared_with(spacing)
        energies = usable & (families == ENERGY)
        if not energies.any():
            return 1.0, np.zeros(self.recipe.palette.shape[1])
        blind = np.isin(families, (ENERGY, ORDER)) if spacing == self.recipe.spacing else energies
        labels = self._logits(described, blind, 1.0 * (families == ENERGY), None)[0].argmax(axis=0)
        sums, sizes = group_sums(
            described.smooth, np.where(described.known, labels, -1), len(self.wholes.means)
        )
        seen, fitted = sums / np.maximum(sizes, 1)[:, None], self.wholes.means
        floors = self.recipe.floors[energies[: len(self.recipe.floors)]]
        before, now = (
            np.maximum(np.exp(m[:, energies]) - floors, 1e-4).mean(axis=1) for m in (fitted, seen)
        )
        gain = math.exp(np.average(np.log(before / now), weights=sizes**2))
        return gain, np.average((fitted - gain * seen)[:, families == MEAN], 0, sizes**2)

    def _logits(
        self,
        described: Description,
        usable: np.ndarray | None,
        drifting: np.ndarray,
        seeds: np.ndarray | None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each cell's logits, from blurred features and then from sharp ones, and its trust."""
        grid, classes = described.grid, np.arange(len(self.wholes.means))
        fitted = [
            d if usable is None else d.only(usable, drifting) for d in (self.wholes, self.parts)
        ]
        pins = 0 if seeds is None else PIN * np.equal.outer(classes, seeds)

        def unary(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            wholes, parts = (d.scores(rows if usable is None else rows[:, usable]) for d in fitted)
            nearest = np.stack([parts[self.owners == k].max(axis=0) for k in classes])
            both = (evidence(wholes) + evidence(nearest)).reshape(-1, *grid.shape) / 2
            return both + pins, parts

        broad, parts = unary(described.smooth)
        sharp, _ = unary(described.features.reshape(len(described.features), -1).T)
        logits = mean_field(broad, grid, _ROUNDS)
        logits = mean_field(sharp, grid, _ROUNDS, logits, reach=1.2)
        trust = self.trust.astype(np.float32)[parts.argmax(axis=0)].reshape(1, *grid.shape)
        return logits, grid.blur(trust, 1.5)[0]


def only_levels_differ(described: Description, labels: np.ndarray) -> bool:
    """Whether the classes are alike inside, and every two are far apart in their mean tones."""
    core = spread_out(interior(labels, 2), described.known) & described.known
    tones = described.features[described.families == MEAN]
    finest = described.features[described.families == ORDER][: described.codes[0].max()]
    levels, spreads, orders = [], [], []
    for k in range(labels.max() + 1):
        own = labels == k
        own = own & core if (own & core).any() else own
        levels.append(np.median(tones[:, own], axis=1))
        spreads.append(np.quantile(np.linalg.norm(tones[:, own].T - levels[-1], axis=1), 0.68))
        orders.append(np.sqrt(finest[:, own].mean(axis=1)))
    a, b = np.triu_indices(len(levels), 1)
    gaps, unlike = (
        np.linalg.norm(np.array(v)[a] - np.array(v)[b], axis=1) for v in (levels, orders)
    )
    ratios = gaps / (np.array(spreads)[a] + np.array(spreads)[b] + 1e-6)
    return bool(np.all((ratios > 25) | ((ratios > 2) & (unlike < 0.15))))
