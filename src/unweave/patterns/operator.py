"""The operator that makes patterns' maps."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from .._core.arrays import Array
from .._core.scan import Scan
from .._core.volume import Volume
from ..blocks.layout import Block
from ..blocks.operator import Operator
from ..stripes.fit import LAYER_COST
from .blockwise import lazy_maps
from .maps import Filters, MapRequest, Maps
from .power import Power
from .source import PatternInput, whole_cost


@dataclass(frozen=True, eq=False)
class PatternMaps(Operator):
    """Its blocks get operators of their own, which put the longest waves right."""

    filters: Filters
    requests: Sequence[MapRequest]
    source: PatternInput
    power: Callable[[], Power]
    kept: Maps | None
    """Of the scan that the source holds, with its spectrum from earlier calls."""

    def __call__(self, scan: Scan, block: Block, *extra: Any) -> Iterator[Array]:
        maps = self.kept or Maps(self.filters, scan)
        return maps.make(self.requests, self.source.exact_type)

    def bytes_per_voxel(self, volume: Volume) -> float:
        """A source that is held has room for any map but the layer of streaks."""
        layers = (
            i for r in self.requests if r.kind != "energy" and not r.rough for i in r.patterns
        )
        if any(self.filters.templates[i].streaks for i in layers):
            return whole_cost(volume.channels) + LAYER_COST + 16 * volume.channels
        return 0 if self.kept else whole_cost(volume.channels)

    def graph(self, volume: Volume, *extra: Any) -> list[Any]:
        return lazy_maps(self.filters, self.source, self.power, self.requests)
