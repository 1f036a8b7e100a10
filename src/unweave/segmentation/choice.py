"""Texture or phase, and how many: the decisions of a fit, with those that were close.

Each rests on a proof, which is the evidence over what it takes. So 1 is the limit.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from .._core.threadpool import both
from .._ops.labels import highest, label_sums
from ..errors import InputError
from ..screening.screen import Screened
from . import fit, regions
from . import thresholds as t
from .crf import relabel
from .features import ENERGY, MEAN, TONE
from .fit import PhaseFit, TextureFit
from .format import CloseCall
from .merging import Merged, Oversegmented, merge
from .options import as_tones
from .overview import Overview
from .phases import Phases
from .scene import Scene
from .textures import Textures, tone_moments
from .tones import PrincipalChannels


class Choice(NamedTuple):
    fit: TextureFit | PhaseFit
    classifier: Textures | Phases
    close_calls: tuple[CloseCall, ...] = ()


@dataclass(frozen=True, eq=False)
class _Evidence:
    """For regions of different texture. Each part is worked out when it is first needed."""

    cells: TextureFit
    n_classes: int | None

    @cached_property
    def start(self) -> Oversegmented:
        return Oversegmented.of(self.cells.maps, self.n_classes or 1)

    @cached_property
    def merged(self) -> Merged:
        return merge(*self.start, self.n_classes)

    @cached_property
    def odds(self) -> float:
        """The network's log odds that two of the regions differ in texture."""
        odds = self._found.distinct * (1 if self.cells.scene.box else 2)  # tiles show less
        if odds <= 0:
            return 0.0
        return odds if self._tones[0] else min(odds, t.SURE_TEXTURE / t.CLOSE)

    @cached_property
    def _found(self) -> Merged:
        """As far as the network would merge, whatever number was asked for."""
        forced = self.n_classes and self.merged.distinct < 0
        return merge(self.start.maps, self.merged.labels) if forced else self.merged

    @cached_property
    def _tones(self) -> tuple[bool, float]:
        """Whether two regions are too varied to be one phase, and the variance of the means."""
        cells, labels = self.cells, self._found.labels
        means, variances = tone_moments(cells.maps, cells.extractor.palette, labels)
        shares = cells.shares(labels)
        varied = np.count_nonzero((variances > t.PLAIN) & (shares > t.RARE / 2)) > 1
        return bool(varied), float(shares @ ((means - shares @ means) ** 2).sum(axis=1))

    @cached_property
    def regions(self) -> regions.Regions:
        return regions.Regions.of(self.cells.maps, self.cells.extractor)

    @cached_property
    def slow(self) -> float:
        """The proof of regions from clustering: they are wide, and differ in their energies."""
        gap = self.regions.gap(ENERGY)
        contrast = np.sqrt(gap @ gap / max(len(gap), 1))
        return float(
            min(
                self.regions.slowness[0] / t.SLOW[self.cells.maps.grid.ndim],
                contrast / t.ENERGY_CONTRAST,
            )
        )

    def over(self, levels: PhaseFit) -> float:
        """The proof that these are textures, and not the places where a phase is common or rare.

        Clear phases explain the regions, unless they are a lattice's atoms, or the network
        tells apart regions that have the same mix of them.
        """
        maps, cleaned = self.cells.maps, levels.cleaned
        broad = maps.grid.blur(maps.features[maps.families == MEAN], 1.5)[:, maps.known]
        coarse = broad.var(axis=1).sum() / (cleaned.sampled.values.var(axis=0).sum() + 1e-12)
        found = max(self.odds / t.LIKELY_TEXTURE, min(self.slow, t.COARSE / (coarse + 1e-6)))
        mixes = np.abs(self.regions.gap(TONE)).sum() / 2
        lattice = min(t.SAME_TONES / (mixes + 1e-6), t.LATTICE / (coarse + 1e-6))
        unexplained = max(1 / (cleaned.peaks.clarity + 1e-6), lattice)
        varied, unlike = self._tones
        same_mix = varied * min(self.odds / t.SAME_MIX_TEXTURE, t.SAME_MEANS / (unlike + 1e-6))
        return float(max(self.odds / t.SURE_TEXTURE, same_mix, min(found, unexplained)))


def of_sample(
    scene: Scene,
    channels: PrincipalChannels,
    volume: Screened,
    overview: Overview | None,
    n_classes: int | None,
    by: str,
    scale: float | None,
    greys: np.ndarray | None = None,
) -> Choice:
    """The phases or the textures of a `scene` from `volume`, with the options of `segment`."""
    others = None if scene.box or not overview else channels.of(overview.values(), None).T
    wanted = n_classes if greys is None else as_tones(greys, channels, volume.screen)
    blur = scale if scale and by == "phase" else 0.0
    phases = partial(fit.fit_phases, scene, volume, blur, wanted, others)
    if by == "phase" or (by == "auto" and not fit.can_show_textures(scene)):
        chosen = of_phases(phases(), wanted is None and scene.seeds is None)
    elif by == "auto":
        chosen = between(fit.described(scene, volume, scale), phases, n_classes)
    else:
        cells = fit.described(scene, volume, scale)
        finer = None if scale else partial(fit.describe_finely, scene, volume)
        chosen = of_textures(cells, finer, n_classes)
    if n_classes and chosen.classifier.n_classes < n_classes:
        raise InputError(
            f"the image is too small or too plain for {n_classes} classes: ask for fewer"
        )
    return chosen


def of_phases(levels: PhaseFit, found: bool) -> Choice:
    """Their number is a close call only if it was `found`."""
    rivals = levels.cleaned.peaks.rivals if found else ()
    return Choice(levels, levels.phases, _counts(rivals))


def of_textures(
    cells: TextureFit,
    finer: Callable[[], TextureFit] | None,
    n_classes: int | None,
) -> Choice:
    """`finer` describes the image on its finest cells, unless the scale was given."""
    evidence = _Evidence(cells, n_classes)
    if (n_classes or 1) == 1 or evidence.odds or evidence.regions.slowness[0] > t.ANY_SLOW:
        return _textures(evidence)
    cells = finer() if finer else cells
    labellings = regions.finest(cells.maps, cells.extractor, n_classes or 1)
    tries = (fit.fit_textures(cells, labels, fine=True) for labels in labellings)
    return Choice(cells, _without_specks(cells, tries, n_classes or 1))


def between(cells: TextureFit, phases: Callable[[], PhaseFit], n_classes: int | None) -> Choice:
    """The textures of `cells`, or else the `phases`."""
    evidence = _Evidence(cells, n_classes)
    if evidence.odds > t.CLOSE * t.SURE_TEXTURE:
        return _textures(evidence)
    levels, _ = both(phases, lambda: evidence.slow, cells.scene.data[0].size)
    proof = evidence.over(levels)
    chosen = _textures(evidence) if proof >= 1 else of_phases(levels, not n_classes)
    other = CloseCall("by", "phase" if proof >= 1 else "texture")
    close = [other] * (1 / t.CLOSE < proof < t.CLOSE)
    return chosen._replace(close_calls=(*close, *chosen.close_calls))


def _textures(evidence: _Evidence) -> Choice:
    """The network's regions where it is sure or clustering shows none, and else the clusters."""
    cells, count, merged = evidence.cells, evidence.n_classes, evidence.merged
    likely = evidence.odds > t.LIKELY_TEXTURE or (count or 1) == 1
    trusted = evidence.odds > t.SURE_TEXTURE or (likely and evidence.slow < 1)

    def tries(count: int) -> Iterator[Textures]:
        if trusted:
            yield fit.fit_textures(cells, merged.labels, (evidence.start.superpixels, merged.risk))
        for labels in evidence.regions.labellings(count):
            redrawn = relabel(cells.maps, labels)[0]
            yield fit.fit_textures(cells, redrawn if redrawn.max() + 1 == count else labels)
        yield fit.fit_textures(cells, labels, fine=True)  # where neighbours outvote a class

    if count and not (trusted and cells.shares(merged.labels).min() > 6 * t.SPECK / count):
        return Choice(cells, _without_specks(cells, tries(count), count))
    if trusted:
        return Choice(cells, next(tries(0)), _counts(() if count else merged.rivals))
    found, *near = (
        2 + int(np.count_nonzero(evidence.regions.proofs >= limit))
        for limit in (1, 1 / t.CLOSE, t.CLOSE)
    )
    return Choice(cells, next(tries(found)), _counts(tuple(sorted(set(near) - {found}))))


def _without_specks(cells: TextureFit, tries: Iterator[Textures], count: int) -> Textures:
    """The first that leaves each class a fair share, or else the nearest to that."""
    maps, scored = cells.maps, []
    for known in tries:
        settled = known.regularised(known.potentials(maps, cells.extractor.spacing), maps.grid)
        least = _least_share(highest(settled[:-1])[maps.known], count)
        if least < 3 * t.SPECK:  # the voxels' own codes may shrink it further
            labels = known.upsample(settled, maps.grid, maps.codes, cells.extractor.spacing)[0]
            least = _least_share(labels[maps.codes[-1] > 0], count)
        if least >= t.SPECK:
            return known
        scored.append((known.n_classes, least, known))
    return max(scored, key=lambda entry: entry[:2])[2]


def _least_share(labels: np.ndarray, count: int) -> float:
    """That of the smallest class, over an even one."""
    sizes = label_sums(labels, count)
    return float(sizes.min() / sizes.mean())


def _counts(rivals: tuple[int, ...]) -> tuple[CloseCall, ...]:
    return tuple(CloseCall("n_classes", count) for count in rivals)
