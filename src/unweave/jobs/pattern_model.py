"""What `decompose` fits: patterns that can be looked for in any scan."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from .._input import Given, Scan
from .._storable import Storable
from ..blocks import Volume
from ..clustering.describe import Template
from ..distances import NAMES, Distance
from ..errors import InputError
from ..filters.bank import FilterBank
from ..store import Stored
from . import pattern_format
from .pattern_source import Source
from .screening import screened

if TYPE_CHECKING:
    from .patterns import Decomposition


@dataclass(frozen=True, eq=False, repr=False)
class PatternModel(Storable):
    """One scan's patterns, as functions of physical frequency. `unweave.load` reads it back."""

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
    def of(cls, templates: Sequence[Template], scan: Given | Scan, *settings: Any) -> Self:
        return cls(tuple(templates), scan.spacing, scan.calibrated, scan.unit, *settings)

    def apply(
        self,
        image: Any,
        *,
        spacing: Sequence[float] | None = None,
        mask: Any | None = None,
        channel_axis: int | None = None,
        keep_padding: bool = False,
    ) -> Decomposition:
        """The same patterns, in the same order, in another scan.

        A scan without a spacing is taken to have the model's, and a model fitted without one works
        in voxels. Lengths stay in the model's unit.
        """
        from .patterns import Decomposition

        volume = Volume.of(image, spacing=spacing, mask=mask, channel_axis=channel_axis)
        if volume.ndim != len(self.spacing):
            raise InputError(
                f"the model is for {len(self.spacing)}D images, but this one has shape "
                f"{volume.shape}: fit one to it, or give channel_axis if it is in colour"
            )
        given = volume.given.in_terms_of(self.spacing, self.calibrated, self.unit)
        return Decomposition(self, Source.of(screened(replace(volume, given=given), keep_padding)))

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
            "patterns": [pattern_format.write(template, arrays) for template in self.templates],
        }
        return Stored(self.KIND, self.VERSION, fields, arrays)

    @classmethod
    def _restore(cls, fields: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        spacing = tuple(map(pattern_format.positive, fields["spacing"]))
        distance = fields["distance"] or "correlation"  # a function is not saved
        bank = FilterBank(**fields["bank"])
        pattern_format.require(len(spacing) in (2, 3) and distance in NAMES)
        pattern_format.require(fields["grouping"] in ("peaks", "paper"))
        reader = pattern_format.Reader(arrays, len(spacing), bank)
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
