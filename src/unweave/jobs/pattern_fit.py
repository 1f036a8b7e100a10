"""One look at an input, at the scale of its voxels and, if it is large, at that of the whole."""

from collections.abc import Sequence
from functools import cached_property

from .._input import Scan
from ..clustering.describe import Template
from ..distances import Distance
from ..filters.gains import Band
from . import long_waves
from .groupings import Paper, Peaks
from .pattern_power import Power
from .pattern_source import Source

_FAINTEST = 0.01  # of the variance


class Look:
    """What a grouping sees in a source."""

    def __init__(self, source: Source, bands: Sequence[Band], grouping: str) -> None:
        self._source, self._bands, self._grouping = source, bands, grouping

    @cached_property
    def near(self) -> Peaks | Paper:
        return (Peaks if self._grouping == "peaks" else Paper)(self._source, self._bands)

    @cached_property
    def _overview(self) -> Scan | None:
        return self._source.overview() if self._grouping == "peaks" else None

    @cached_property
    def far(self) -> Peaks | None:
        if self._overview is None:
            return None
        return Peaks(Source.holding(self._overview), self._bands, streaks=False)

    @cached_property
    def power(self) -> Power:
        if self._overview is None or self.far is None:
            return self.near.power
        tile = self._source.sample.tiles[0]
        return long_waves.joined_power(self.near.power, self.far.power, tile, self._overview)

    def patterns(self, distance: Distance, count: int | None, squared: bool) -> list[Template]:
        """Strongest first."""
        if (overview := self.far) is None:
            return self.power.strongest_first(self.near.group(distance, count, squared))
        longest = long_waves.longest_told(self._source.sample.tiles[0])

        def both(near: int | None, far: int | None) -> list[Template]:
            fine = self.near.group(distance, near, squared)
            long = [
                template
                for template in overview.group(distance, far, squared)
                if template.wavelength > longest and self.power.share(template) > _FAINTEST
            ]
            found = long_waves.joined(fine, long, self.near.power, overview.power) if long else fine
            return self.power.strongest_first(found)

        found = both(None, None)
        if count is None or len(found) == count:
            return found
        # Joining the two scales changes the number, so each is asked for numbers near it.
        asked = [n for n in (count, count - 1, count + 1) if n]
        for each in [*((n, None) for n in asked), *((None, n) for n in asked)]:
            if len(option := both(*each)) == count:
                return option
        return self.power.strongest_first(self.near.group(distance, count, squared))
