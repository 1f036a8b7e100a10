"""The paper's comparison of distances, on cases whose parts are known."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial, reduce

import numpy as np

from .._input import Scan, check
from .._progress import progress, track
from .._threads import serial_blas
from ..clustering.describe import Template, from_bands
from ..clustering.hierarchy import complete_link
from ..datasets import Case, solved
from ..distances import NAMES, check_name
from ..filters.bank import FilterBank
from .groupings import Paper, Peaks
from .pattern_model import PatternModel
from .pattern_source import Source
from .patterns import Decomposition, Pattern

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
        scan = check(case.image)
        with progress(None), serial_blas:
            for grouping, attempt in (("paper", partial(_paper, points=points)), ("peaks", _peaks)):
                for method, *outcome in attempt(case, scan, methods):
                    outcomes[grouping, *method].append(outcome)
    return [Score(*key, *np.mean(rows, axis=0).tolist()) for key, rows in outcomes.items()]


def _patterns(templates: Sequence[Template], scan: Scan, grouping: str) -> list[Pattern]:
    model = PatternModel.of(templates, scan, FilterBank(), grouping, "correlation", False)
    return Decomposition(model, Source.holding(scan)).patterns


def _paper(case: Case, scan: Scan, methods: list[Method], points: int) -> Iterator[Outcome]:
    seen = Paper(Source.holding(scan), FilterBank().bands(scan.shape), points)
    maps = dict(FilterBank().energies(case.image))

    @cache
    def solves(clusters: tuple[tuple[int, ...], ...]) -> bool:
        groups = [[seen.bands[i] for i in cluster] for cluster in clusters]
        patterns = cache(lambda: _patterns(from_bands(seen.table, groups), scan, "paper"))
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


def _peaks(case: Case, scan: Scan, methods: list[Method]) -> Iterator[Outcome]:
    seen = Peaks(
        Source.holding(scan), FilterBank.for_image(scan.shape, scan.spacing).bands(scan.shape)
    )
    seen.group("correlation", None, False)  # describing the patterns is no distance's time

    @cache
    def solves(*templates: Template) -> bool:
        patterns = _patterns(templates, scan, "peaks")
        return solved(case.parts, [p.energy for p in patterns], [p.layer for p in patterns])

    for name, squared in methods:
        start = time.perf_counter()
        found = seen.group(name, None, squared)
        seconds = time.perf_counter() - start
        given = seen.group(name, len(case.parts) or None, squared)
        yield (name, squared), solves(*found), solves(*given), seconds
