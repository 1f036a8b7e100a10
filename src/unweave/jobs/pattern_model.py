"""What `decompose` fits: patterns that can be looked for in any scan, and their file format."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from .. import _units
from .._input import Scan, check
from .._storable import Storable
from ..clustering.describe import Template
from ..distances import Distance
from ..errors import InputError
from ..filters.bank import FilterBank
from ..filters.gains import Band
from ..filters.sphere import sphere
from ..filters.weights import Weights
from ..store import Stored

if TYPE_CHECKING:
    from .patterns import Decomposition


@dataclass(frozen=True, eq=False, repr=False)
class PatternModel(Storable):
    """The patterns of one scan, as functions of physical frequency. `unweave.load` reads it back."""

    KIND: ClassVar[str] = "decomposition"
    VERSION: ClassVar[int] = 1

    templates: tuple[Template, ...]
    spacing: tuple[float, ...]
    """Of the scan that it was fitted on, with `calibrated` and `unit`."""
    calibrated: bool
    unit: str | None
    bank: FilterBank
    grouping: str
    distance: Distance
    squared: bool

    @classmethod
    def of(cls, templates: Sequence[Template], scan: Scan, *settings: Any) -> Self:
        return cls(tuple(templates), scan.spacing, scan.calibrated, scan.unit, *settings)

    def apply(
        self,
        image: Any,
        *,
        spacing: Sequence[float] | None = None,
        mask: Any | None = None,
        channel_axis: int | None = None,
    ) -> "Decomposition":
        """The same patterns, in the same order, in another scan or in a block of one.

        A scan without a spacing is taken to have the model's, and a model fitted without one works
        in voxels. Lengths stay in the model's unit.
        """
        from .patterns import Decomposition

        scan = check(image, spacing=spacing, mask=mask, channel_axis=channel_axis)
        if scan.ndim != len(self.spacing):
            raise InputError(
                f"the model is for {len(self.spacing)}D images, but this one has shape "
                f"{scan.shape}: fit one to it, or give channel_axis if it is in colour"
            )
        steps = self.spacing
        if scan.calibrated and self.calibrated:
            steps = tuple(step * _units.factor(scan.unit, self.unit) for step in scan.spacing)
        return Decomposition(self, replace(scan, spacing=steps, unit=self.unit))

    def __repr__(self) -> str:
        return f"<PatternModel: {', '.join(t.kind for t in self.templates) or 'no pattern'}>"

    def to_stored(self) -> Stored:
        bank = asdict(self.bank)
        if bank.pop("in_voxels"):
            bank["wavelengths"] = None
        fields = {
            "spacing": self.spacing,
            "calibrated": self.calibrated,
            "unit": self.unit,
            "bank": bank,
            "grouping": self.grouping,
            "distance": None if callable(self.distance) else self.distance,
            "squared": bool(self.squared),
            "patterns": [
                {
                    "kind": t.kind,
                    "direction": t.direction,
                    "wavelength": t.wavelength,
                    "bands": [[band.wavelength, *band.direction] for band in t.bands],
                    "lowest": t.weights.lowest,
                }
                for t in self.templates
            ],
        }
        arrays = {f"weights-{i}": t.weights.table for i, t in enumerate(self.templates)}
        return Stored(self.KIND, self.VERSION, fields, arrays)

    @classmethod
    def _restore(cls, fields: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        spacing, bank = tuple(map(_length, fields["spacing"])), FilterBank(**fields["bank"])
        _require(len(spacing) in (2, 3) and fields["grouping"] in ("peaks", "paper"))

        def unit_vector(values: Sequence[float]) -> tuple[float, ...]:
            _require(len(values) == len(spacing) and abs(math.hypot(*values) - 1) < 1e-5)
            return tuple(map(float, values))

        def template(i: int, entry: dict[str, Any]) -> Template:
            table = arrays[f"weights-{i}"].astype(np.float32)
            _require(table.shape[1:] == sphere(len(spacing)).area.shape)
            _require(0 <= table.min() <= table.max() <= 1 and bool(entry["bands"]))
            _require(entry["kind"] in ("stripes", "sheets", "fibres", "grains"))
            return Template(
                kind=entry["kind"],
                direction=None if entry["kind"] == "grains" else unit_vector(entry["direction"]),
                wavelength=_length(entry["wavelength"]),
                bands=tuple(
                    Band(_length(length), unit_vector(direction), bank.octaves, bank.angular_sigma)
                    for length, *direction in entry["bands"]
                ),
                weights=Weights(table, _length(entry["lowest"])),
            )

        return cls(
            templates=tuple(template(i, entry) for i, entry in enumerate(fields["patterns"])),
            spacing=spacing,
            calibrated=bool(fields["calibrated"]),
            unit=_units.canonical(fields["unit"]) and str(fields["unit"]),
            bank=bank,
            grouping=fields["grouping"],
            distance=fields["distance"] or "correlation",  # a function is not saved
            squared=bool(fields["squared"]),
        )


def _require(condition: bool) -> None:
    if not condition:
        raise ValueError("the parts of the model do not fit together")


def _length(value: float) -> float:
    _require(0 < value < math.inf)
    return float(value)
