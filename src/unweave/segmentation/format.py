"""What a segmentation model holds, and how it is laid out in its file.

The names here are the format, so they are spelt out and never taken from a class. A change to
them, or to what a feature means, needs a new version, and `_restore` must go on reading the old.
What format 1 lacks has a default that gives the labels which that format gave.
"""

from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from .._core.storable import Storable
from .._core.store import Stored
from ..spectral.loggabor import Band
from .crf import Discriminant
from .features import FeatureExtractor
from .phases import Phases
from .prepared import Prepared
from .scribbles.classifier import Scribbled
from .scribbles.exposure import Exposure
from .scribbles.mixture import ToneMixture
from .textures import Textures
from .tones import PrincipalChannels

type Classifier = Textures | Phases | Scribbled


class CloseCall(NamedTuple):
    """An `option` of `segment`, and a `value` for it that the image supports nearly as well."""

    option: str
    value: int | str


@dataclass(frozen=True, eq=False)
class StoredClasses(Storable):
    """The data of a `SegmentationModel`."""

    KIND: ClassVar[str] = "segmentation"
    VERSION: ClassVar[int] = 2

    numbers: np.ndarray
    spacing: tuple[float, ...]
    calibrated: bool
    unit: str | None
    tones: PrincipalChannels = field(repr=False)
    classifier: Classifier = field(repr=False)
    trims: bool = field(default=False, repr=False)
    """Whether a scan is cut to its specimen."""
    flattens: bool = field(default=False, repr=False)
    """Whether its shading and flicker are taken out."""
    joined: np.ndarray | None = field(default=None, repr=False)
    """The label of each of the classifier's classes, if some share one."""
    close_calls: tuple[CloseCall, ...] = ()

    @classmethod
    def of(
        cls,
        volume: Prepared,
        channels: PrincipalChannels,
        classifier: Classifier,
        numbers: np.ndarray | None = None,
        close_calls: tuple[CloseCall, ...] = (),
    ) -> Self:
        """What was fitted on `volume`. Unless seeds gave `numbers`, the classes count from 1."""
        numbers = (
            np.arange(1, classifier.n_classes + 1, dtype=np.uint8) if numbers is None else numbers
        )
        tones, done = channels.for_values_times(volume.screen.scale), volume.preparation
        geometry = volume.spacing, volume.calibrated, volume.unit
        return cls(
            numbers, *geometry, tones, classifier, done.trims, done.flattens, None, close_calls
        )

    @property
    def own_numbers(self) -> np.ndarray:
        """The label of each of the classifier's classes."""
        return self.numbers if self.joined is None else self.joined

    @property
    def by(self) -> str:
        """Either "texture" or "phase"."""
        known = self.classifier
        if isinstance(known, Scribbled):
            return known.by
        return "texture" if isinstance(known, Textures) else "phase"

    @property
    def n_classes(self) -> int:
        return len(self.numbers)

    @property
    def scale(self) -> float | None:
        """The longest wavelength of the textures, or the width of the phases' blur if any."""
        known = self.classifier
        return known.scale or None if isinstance(known, Phases) else known.extractor.scale

    def to_stored(self) -> Stored:
        known = self.classifier
        fields: dict[str, Any] = {
            "by": self.by,
            "spacing": self.spacing,
            "calibrated": self.calibrated,
            "unit": self.unit,
            "scale": self.scale,
            "trims": self.trims,
            "flattens": self.flattens,
            "close_calls": self.close_calls,
        }
        arrays = {"numbers": self.numbers, "origin": self.tones.origin, "axes": self.tones.axes}
        if self.joined is not None:
            arrays["joined"] = self.joined
        if isinstance(known, Phases):
            fields |= {"noise": known.noise, "distinct": known.distinct}
            fields |= {"strength": known.strength, "hollow": known.hollow}
            if known.thresholds is not None:
                arrays["thresholds"] = known.thresholds
            arrays |= {"levels": known.levels, "peaks": known.peaks}
            return Stored(self.KIND, self.VERSION, fields, arrays)
        extractor = known.extractor
        for name, bands in (("bands", extractor.bands), ("colour_bands", extractor.colour_bands)):
            fields[name] = [[b.wavelength, b.direction, b.octaves, b.angular_sigma] for b in bands]
        fields["steps"] = extractor.steps
        if isinstance(known, Scribbled):
            wholes, parts, owners = known.broad, known.mixture.parts, known.mixture.owners
            fields |= {"cohesion": known.cohesion, "tone_weight": known.mixture.weight}
            seen = known.exposure
            arrays |= {"quantiles": seen.quantiles, "shares": seen.shares, "grains": seen.grains}
        else:
            wholes, parts, owners = known.wholes, known.parts, known.owners
            fields["fine"], arrays["trust"] = known.fine, known.trust
        arrays |= {
            "codebooks": np.stack(extractor.codebooks),
            "palette": extractor.palette,
            "floors": extractor.floors,
            "class_means": wholes.means,
            "class_covariance": wholes.covariance,
            "part_means": parts.means,
            "part_covariance": parts.covariance,
            "owners": owners,
        }
        return Stored(self.KIND, self.VERSION, fields, arrays)

    @classmethod
    def _restore(cls, fields: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        spacing, numbers = tuple(map(float, fields["spacing"])), arrays["numbers"]
        on_cells = fields["by"] == "texture" or "cohesion" in fields
        known = _on_cells(fields, arrays, spacing) if on_cells else _phases(fields, arrays)
        joined = arrays.get("joined")
        own = numbers if joined is None else joined
        if len(spacing) not in (2, 3) or len(own) != known.n_classes or set(own) != set(numbers):
            raise ValueError("the parts do not fit together")
        tones = PrincipalChannels(arrays["origin"], arrays["axes"])
        geometry = spacing, bool(fields["calibrated"]), fields["unit"]
        steps = bool(fields.get("trims")), bool(fields.get("flattens"))
        calls = tuple(CloseCall(*call) for call in fields.get("close_calls", ()))
        return cls(numbers, *geometry, tones, known, *steps, joined, calls)


def _phases(fields: dict[str, Any], arrays: dict[str, np.ndarray]) -> Phases:
    levels, thresholds = arrays["levels"], arrays.get("thresholds")
    if thresholds is not None and thresholds.shape != (len(levels) - 1,):
        raise ValueError("the parts do not fit together")
    return Phases(
        levels=levels,
        peaks=arrays["peaks"],
        noise=float(fields["noise"]),
        scale=float(fields["scale"] or 0),
        distinct=bool(fields["distinct"]),
        strength=float(fields.get("strength", 1)),
        thresholds=thresholds,
        hollow=bool(fields.get("hollow")),
    )


def _on_cells(
    fields: dict[str, Any], arrays: dict[str, np.ndarray], spacing: tuple[float, ...]
) -> Textures | Scribbled:
    bands, colour_bands = (
        tuple(
            Band(length, tuple(way), octaves, sigma) for length, way, octaves, sigma in fields[name]
        )
        for name in ("bands", "colour_bands")
    )
    extractor = FeatureExtractor(
        spacing=spacing,
        scale=float(fields["scale"]),
        bands=bands,
        colour_bands=colour_bands,
        steps=tuple(fields["steps"]),
        codebooks=tuple(arrays["codebooks"]),
        palette=arrays["palette"],
        floors=arrays["floors"],
    )
    wholes = Discriminant(arrays["class_means"], arrays["class_covariance"])
    parts = Discriminant(arrays["part_means"], arrays["part_covariance"])
    if "cohesion" in fields:
        mixture = ToneMixture(parts, arrays["owners"], float(fields["tone_weight"]))
        exposure = Exposure(arrays["quantiles"], arrays["shares"], arrays["grains"])
        by = "phase" if fields["by"] == "phase" else "texture"
        return Scribbled(extractor, wholes, mixture, float(fields["cohesion"]), exposure, by)
    return Textures(
        extractor, wholes, parts, arrays["owners"], arrays["trust"], bool(fields.get("fine"))
    )
