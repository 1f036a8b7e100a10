"""What a model of patterns holds, and how it is kept in a file."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Self

import numpy as np

from .._core.storable import Storable
from .._core.store import Stored
from .._core.volume import Volume
from ..distances import NAMES, Distance
from ..spectral.bank import FilterBank
from ..spectral.loggabor import Band
from ..spectral.sphere import sphere
from ..spectral.transfer import RadialGain, TransferFunction
from ..stripes.destriper import Destriper
from ..stripes.format1.filters import StreakFilters
from .describe import FittedPattern

Entry = dict[str, Any]


@dataclass(frozen=True, eq=False, repr=False)
class StoredPatterns(Storable):
    """The data of a `PatternModel`."""

    KIND: ClassVar[str] = "decomposition"
    VERSION: ClassVar[int] = 2
    """In format 1, streaks have filters. In format 2, they are measured in each scan."""

    templates: tuple[FittedPattern, ...]
    spacing: tuple[float, ...]
    """Of the scan that it was fitted on, with `calibrated` and `unit`."""
    calibrated: bool
    unit: str | None
    bank: FilterBank
    grouping: str
    distance: Distance
    squared: bool

    @classmethod
    def of(cls, templates: Sequence[FittedPattern], volume: Volume, *settings: Any) -> Self:
        return cls(tuple(templates), volume.spacing, volume.calibrated, volume.unit, *settings)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_stored, (self.to_stored(),)  # to another process, without the scan

    def __repr__(self) -> str:
        return f"<PatternModel: {', '.join(t.kind for t in self.templates) or 'no pattern'}>"

    def to_stored(self) -> Stored:
        bank = asdict(self.bank)
        if bank.pop("in_voxels"):
            bank["wavelengths"] = None
        arrays: dict[str, np.ndarray] = {}
        fields = {
            "spacing": self.spacing,
            "calibrated": self.calibrated,
            "unit": self.unit,
            "bank": bank,
            "grouping": self.grouping,
            "distance": None if callable(self.distance) else self.distance,
            "squared": bool(self.squared),
            "patterns": [write(template, arrays) for template in self.templates],
        }
        measured = any(type(template.streaks) is Destriper for template in self.templates)
        return Stored(self.KIND, self.VERSION if measured else 1, fields, arrays)

    @classmethod
    def _restore(cls, fields: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        spacing = tuple(map(positive, fields["spacing"]))
        distance = fields["distance"] or "correlation"  # a function is not saved
        bank = FilterBank(**fields["bank"])
        require(len(spacing) in (2, 3) and distance in NAMES)
        require(fields["grouping"] in ("peaks", "paper"))
        reader = Reader(arrays, len(spacing), bank)
        return cls(
            templates=tuple(map(reader.template, fields["patterns"])),
            spacing=spacing,
            calibrated=bool(fields["calibrated"]),
            unit=None if fields["unit"] is None else str(fields["unit"]),
            bank=bank,
            grouping=fields["grouping"],
            distance=distance,
            squared=bool(fields["squared"]),
        )


def write(template: FittedPattern, arrays: dict[str, np.ndarray]) -> Entry:
    """The entry for `template`. Its tables are added to `arrays`."""

    def gain(share: RadialGain | TransferFunction) -> Entry:
        if isinstance(share, RadialGain):
            return {"radii": share.radii.tolist(), "gains": share.gains.tolist()}
        name = f"weights-{len(arrays)}"
        arrays[name] = share.table
        return {"table": name, "lowest": share.lowest}

    def streaks(found: Destriper) -> Entry:
        if not isinstance(found, StreakFilters):
            return {"direction": found.direction, "whole": found.whole}
        filters = {"unedge": gain(found.unedge), "share": gain(found.share)}
        return {"direction": found.direction} | filters

    return {
        "kind": template.kind,
        "direction": template.direction,
        "wavelength": template.wavelength,
        "bands": [[band.wavelength, *band.direction] for band in template.bands],
        "weights": gain(template.weights),
        "streaks": template.streaks and streaks(template.streaks),
    }


@dataclass(frozen=True)
class Reader:
    """Undoes `write`, and raises an error for anything that `write` cannot have made."""

    arrays: dict[str, np.ndarray]
    ndim: int
    bank: FilterBank

    def template(self, entry: Entry) -> FittedPattern:
        kind, bank = entry["kind"], self.bank
        require(kind in ("stripes", "sheets", "fibres", "grains") and bool(entry["bands"]))
        return FittedPattern(
            kind=kind,
            direction=None if kind == "grains" else self._direction(entry["direction"]),
            wavelength=positive(entry["wavelength"]),
            bands=tuple(
                Band(positive(length), self._direction(direction), bank.octaves, bank.angular_sigma)
                for length, *direction in entry["bands"]
            ),
            weights=self._weights(entry["weights"]),
            destriper=entry["streaks"] and self._streaks(entry["streaks"], kind == "fibres"),
        )

    def _direction(self, values: Sequence[float]) -> tuple[float, ...]:
        require(len(values) == self.ndim and abs(math.hypot(*values) - 1) < 1e-5)
        return tuple(map(float, values))

    def _weights(self, entry: Entry) -> TransferFunction:
        table = self.arrays[entry["table"]].astype(np.float32)
        require(table.shape[1:] == sphere(self.ndim).area.shape)
        require(bool(0 <= table.min() <= table.max() <= 1))
        return TransferFunction(table, positive(entry["lowest"]))

    def _curve(self, entry: Entry) -> RadialGain:
        radii, gains = np.array([list(map(positive, entry["radii"])), entry["gains"]], float)
        require(0 <= gains.min() <= gains.max() <= 2 and bool(np.all(np.diff(radii) > 0)))
        return RadialGain(radii, gains)

    def _streaks(self, entry: Entry, fibres: bool) -> Destriper:
        direction = self._direction(entry["direction"])
        if "whole" in entry:
            return Destriper(direction, fibres, bool(entry["whole"]))
        whole = "table" not in entry["share"]
        share = (self._curve if whole else self._weights)(entry["share"])
        return StreakFilters(direction, fibres, whole, self._curve(entry["unedge"]), share)


def require(condition: bool) -> None:
    if not condition:
        raise ValueError("the parts of the model do not fit together")


def positive(value: float) -> float:
    require(0 < value < math.inf)
    return float(value)
