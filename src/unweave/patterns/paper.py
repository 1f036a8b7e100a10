"""The paper's grouping: the active bands, clustered by the distances between their energies."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from .. import distances
from .._core.arrays import to_host
from .._core.progress import report
from .._core.scan import Scan
from ..blocks.sampling import Sample
from ..distances import Distance
from ..spectral.energies import sampled_energies
from ..spectral.field import prepare
from ..spectral.loggabor import Band, reach
from ..spectral.logpolar import LogPolar, tabulate
from ..spectral.spectrum import Spectrum
from . import describe
from .active import active_bands
from .describe import FittedPattern
from .hierarchy import complete_link
from .power import Power

POINTS = 1 << 18  # at which two bands' energies are compared


@dataclass(frozen=True, eq=False)
class ActiveBands:
    """The bands of a bank that hold more than noise in a sample."""

    table: LogPolar
    power: Power
    bands: list[Band]
    energies: tuple[np.ndarray, np.ndarray | None, np.ndarray] | None
    """Their maps on a coarse grid, with its mask and its spacing."""
    _matrices: dict[tuple[Distance, bool], np.ndarray] = field(default_factory=dict)

    @classmethod
    def find(cls, sample: Sample, bands: Sequence[Band], points: int = POINTS) -> ActiveBands:
        """Transform the sample, choose the bands, and filter it by each."""
        report("Choosing the active bands")
        spectrum = Spectrum.of(prepare(_side_by_side(sample.tiles), degree=1), reach=reach(bands))
        blur = np.zeros(len(spectrum.size))
        table = tabulate(to_host(spectrum.half), spectrum.size, spectrum.field, blur)[0]
        active = active_bands(spectrum, bands)
        spectrum.roll_off()
        energies = sampled_energies(spectrum, active, points) if active else None
        return cls(table, Power.of(table, spectrum.field), active, energies)

    def distances(self, distance: Distance, squared: bool) -> np.ndarray:
        if self.energies is None:
            return np.zeros((0, 0))
        if (key := (distance, squared)) not in self._matrices:
            report("Comparing the bands")
            maps, mask, spacing = self.energies
            ways = [tuple(np.divide(band.direction, spacing)) for band in self.bands]
            self._matrices[key] = distances.matrix(
                maps**2 if squared else maps, distance, ways, mask
            )
        return self._matrices[key]

    def group(self, distance: Distance, count: int | None, squared: bool) -> list[FittedPattern]:
        """Cluster the bands by complete link, and describe each cluster."""
        clusters = complete_link(self.distances(distance, squared), count) if self.bands else []
        return describe.from_bands(self.table, [[self.bands[i] for i in c] for c in clusters])


def _side_by_side(tiles: Sequence[Scan]) -> Scan:
    """One scan of the `tiles`. Where two meet it is masked, so that it has no edge there."""
    if len(tiles) == 1:
        return tiles[0]
    axis, length = int(np.argmax(tiles[0].shape)), max(tiles[0].shape)
    scan = Scan.joined(tiles, axis)
    assert scan.mask is not None
    np.moveaxis(scan.mask, axis, 0)[(np.arange(scan.shape[axis]) + 4) % length < 8] = False
    return scan
