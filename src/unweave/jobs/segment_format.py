"""How a segmentation model is laid out in its file.

The names here are the format, so they are spelt out and never taken from a class. A change to
them, or to what a feature means, needs a new version, and `unpack` must go on reading the old.
"""

from typing import TYPE_CHECKING, Any

import numpy as np

from ..filters.gains import Band
from ..regions.discriminant import Discriminant
from ..regions.features import Recipe
from ..regions.phases import Phases
from ..regions.textures import Textures
from ..regions.tones import Tones

if TYPE_CHECKING:
    from .segment_model import SegmentationModel


def pack(model: SegmentationModel) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The fields and the arrays of a model."""
    known = model.classifier
    fields: dict[str, Any] = {
        "by": model.by,
        "spacing": model.spacing,
        "calibrated": model.calibrated,
        "unit": model.unit,
        "scale": model.scale,
    }
    arrays = {"numbers": model.numbers, "origin": model.tones.origin, "axes": model.tones.axes}
    if isinstance(known, Phases):
        return fields | {"noise": known.noise, "distinct": known.distinct}, arrays | {
            "levels": known.levels,
            "peaks": known.peaks,
        }
    recipe = known.recipe
    for name, bands in (("bands", recipe.bands), ("colour_bands", recipe.colour_bands)):
        fields[name] = [[b.wavelength, b.direction, b.octaves, b.angular_sigma] for b in bands]
    return fields | {"steps": recipe.steps}, arrays | {
        "codebooks": np.stack(recipe.codebooks),
        "palette": recipe.palette,
        "floors": recipe.floors,
        "class_means": known.wholes.means,
        "class_covariance": known.wholes.covariance,
        "part_means": known.parts.means,
        "part_covariance": known.parts.covariance,
        "owners": known.owners,
        "trust": known.trust,
    }


def unpack(fields: dict[str, Any], arrays: dict[str, np.ndarray]) -> dict[str, Any]:
    """The arguments of the model that `pack` gave these for."""
    spacing, numbers = tuple(map(float, fields["spacing"])), arrays["numbers"]
    known = (
        _textures(fields, arrays, spacing) if fields["by"] == "texture" else _phases(fields, arrays)
    )
    if len(spacing) not in (2, 3) or len(numbers) != known.n_classes:
        raise ValueError("the parts do not fit together")
    return {
        "numbers": numbers,
        "spacing": spacing,
        "calibrated": bool(fields["calibrated"]),
        "unit": fields["unit"],
        "tones": Tones(arrays["origin"], arrays["axes"]),
        "classifier": known,
    }


def _phases(fields: dict[str, Any], arrays: dict[str, np.ndarray]) -> Phases:
    noise, scale = float(fields["noise"]), float(fields["scale"] or 0)
    return Phases(arrays["levels"], arrays["peaks"], noise, scale, bool(fields["distinct"]))


def _textures(
    fields: dict[str, Any], arrays: dict[str, np.ndarray], spacing: tuple[float, ...]
) -> Textures:
    bands, colour_bands = (
        tuple(
            Band(length, tuple(way), octaves, sigma) for length, way, octaves, sigma in fields[name]
        )
        for name in ("bands", "colour_bands")
    )
    recipe = Recipe(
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
    return Textures(recipe, wholes, parts, arrays["owners"], arrays["trust"])
