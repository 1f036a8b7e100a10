"""The paper's comparison of distances, on cases whose parts are known."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial, reduce

import numpy as np

from .._core.progress import progress, track
from .._core.threadpool import serial_blas
from .._core.volume import Volume
from ..blocks.sampling import Sample
from ..datasets import Case, solved
from ..distances import NAMES, check_name
from ..patterns.describe import FittedPattern, from_bands
from ..patterns.hierarchy import complete_link
from ..patterns.model import Decomposition, PatternModel
from ..patterns.paper import ActiveBands
from ..patterns.peaks import Peaks
from ..patterns.result import Pattern
from ..patterns.source import PatternInput
from ..spectral.bank import FilterBank

Method = tuple[str, bool]
"""A distance's name, and whether it compares the squares of the energies."""
Outcome = tuple[Method, bool, bool, float]
"""Whether a method solved a case with the number of patterns found, and given, and its seconds."""


@dataclass(frozen=True)
class Score:
    """How one way of decomposing did on a set of cases."""

    grouping: str
    distance: str
    squared: bool
    found: float
    """The share of cases solved, when it finds the number of patterns itself."""
    given: float
    """The same, when it is given the true number."""
    seconds: float
    """For a case: to compare its maps, and group them."""


def study(
    cases: Sequence[Case], distances: Sequence[str] = NAMES, *, points: int = 1 << 15
) -> list[Score]:
    """Score each of `distances` under both groupings, and the global ones also on squared energies.

    The paper's grouping has the paper's bank, and compares its maps at about `points` voxels.
    """
    for name in distances:
        check_name(name)
    methods = [(name, False) for name in distances]
    methods += [(name, True) for name in distances if name in NAMES[:5]]
    outcomes = defaultdict(list)
    for case in track(cases, "Scoring the cases"):
        volume = Volume.of(case.image).hold()
        with progress(None), serial_blas:
            for grouping, attempt in (("paper", partial(_paper, points=points)), ("peaks", _peaks)):
                for method, *outcome in attempt(case, volume, methods):
                    outcomes[grouping, *method].append(outcome)
    return [Score(*key, *np.mean(rows, axis=0).tolist()) for key, rows in outcomes.items()]


def _patterns(templates: Sequence[FittedPattern], volume: Volume, grouping: str) -> list[Pattern]:
    model = PatternModel.of(templates, volume, FilterBank(), grouping, "correlation", False)
    return Decomposition(model, PatternInput(volume)).patterns


def _paper(case: Case, volume: Volume, methods: list[Method], points: int) -> Iterator[Outcome]:
    seen = ActiveBands.find(Sample.of(volume.whole()), FilterBank().bands(volume.shape), points)
    maps = dict(FilterBank().energies(case.image))

    @cache
    def solves(clusters: tuple[tuple[int, ...], ...]) -> bool:
        groups = [[seen.bands[i] for i in cluster] for cluster in clusters]
        patterns = cache(lambda: _patterns(from_bands(seen.table, groups), volume, "paper"))
        energies = [partial(reduce, np.add, [maps[band] for band in group]) for group in groups]
        layers = [partial(lambda i: patterns()[i].layer(), i) for i in range(len(groups))]
        return solved(case.parts, energies, layers)

    def clusters(method: Method, count: int | None) -> tuple[tuple[int, ...], ...]:
        return (
            tuple(map(tuple, complete_link(seen.distances(*method), count))) if seen.bands else ()
        )

    for method in methods:
        start = time.perf_counter()
        found = clusters(method, None)
        seconds = time.perf_counter() - start
        yield method, solves(found), solves(clusters(method, len(case.parts) or None)), seconds


def _peaks(case: Case, volume: Volume, methods: list[Method]) -> Iterator[Outcome]:
    source, bank = PatternInput(volume), FilterBank.for_image(volume.shape, volume.spacing)
    seen = Peaks.find(source.sample, bank.bands(volume.shape), source)
    seen.group("correlation", None, False)  # describing the patterns is no distance's time

    @cache
    def solves(*templates: FittedPattern) -> bool:
        patterns = _patterns(templates, volume, "peaks")
        return solved(case.parts, [p.energy for p in patterns], [p.layer for p in patterns])

    for name, squared in methods:
        start = time.perf_counter()
        found = seen.group(name, None, squared)
        seconds = time.perf_counter() - start
        given = seen.group(name, len(case.parts) or None, squared)
        yield (name, squared), solves(*found), solves(*given), seconds
