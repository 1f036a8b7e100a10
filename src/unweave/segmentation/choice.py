"""Texture or phase, and how many: the decisions of a fit, with those that were close."""

from collections.abc import Callable
from typing import NamedTuple

from . import fit
from .fit import PhaseFit, TextureFit
from .format import CloseCall
from .merging import merge
from .phases import Phases
from .seeds import Seeds
from .textures import Textures


class Choice(NamedTuple):
    fit: TextureFit | PhaseFit
    classifier: Textures | Phases
    close_calls: tuple[CloseCall, ...] = ()


def of_phases(levels: PhaseFit, n_classes: int | None) -> Choice:
    free = levels.phases.n_classes == len(levels.cleaned.peaks.tones) and levels.scene.seeds is None
    rivals = levels.cleaned.peaks.rivals if free and not n_classes else ()
    return Choice(levels, levels.phases, tuple(CloseCall("n_classes", k) for k in rivals))


def between(
    cells: TextureFit,
    fit_phases: Callable[[], PhaseFit] | None,
    n_classes: int | None,
    seeds: Seeds | None,
) -> Choice:
    merged = merge(cells.maps, cells.superpixels, n_classes) if fit_phases or not seeds else None
    if fit_phases and merged:
        textured = fit.has_regions(cells, merged, bool(n_classes))
        if seeds:
            textured = fit.seeds_name_textures(cells, fit_phases(), textured)
        if not textured:
            return of_phases(fit_phases(), n_classes)
    return Choice(cells, fit.fit_textures(cells, merged, seeds))
