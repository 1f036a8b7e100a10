"""A field of directions as a table, a picture and a page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._core.arrays import Array
from ..report import angles, page, wording
from ..report.crops import Sought
from ..report.gallery import Gallery, Panel
from ..report.layers import Classes
from ..report.picks import picks
from ..screening.screen import Screened
from . import statistics
from .statistics import Tally

_DEGREES = {2: 1, 3: 3}  # to which the directions in the pictures are rounded
_WEAK = 0.2  # the order below which a mean direction says little
_SHEETS = 0.7  # the mean planarity from which a volume's axes say little
_SHEETS_ADVICE = "it is mostly sheets, whose normals say more than their axes"


@dataclass(frozen=True, eq=False)
class OrientationView:
    volume: Screened
    vector: Sequence[Array]
    maps: Mapping[str, Array]
    counted: Tally
    of: str
    along: int
    """The axis of the profile."""
    scale: float

    @property
    def profile(self) -> statistics.OrientationProfile:
        return self.counted.profile(self.volume.spacing[self.along])

    @cached_property
    def facts(self) -> dict[str, Any]:
        """The measurements. One that nothing was counted for is NaN."""
        tensor = self.counted.tensor
        main = np.linalg.eigh(np.nan_to_num(tensor))[1][:, -1] * tensor.trace()
        main *= np.sign(main[np.abs(main).argmax()])
        found = {"of": self.of, "order": float(statistics.order_of(tensor)), "direction": main}
        found["angle"] = float(statistics.azimuth(list(main)))
        if self.volume.ndim == 3:
            found["elevation"] = float(statistics.elevation(list(main)))
            found["planarity"] = self._quantile("planarity", 0.5)
        found |= {"wavelength": self._quantile("wavelength", 0.5), "scale": self.scale}
        return found | {"tensor": tensor}

    @property
    def table(self) -> page.Table:
        facts, remarks = self.facts, self.volume.screen.remarks()
        if not self.counted.weight:
            return page.Table("nothing has a direction" + remarks, [], [])
        title = f"the mean {self.of}, at a scale of {wording.length(self.scale, self._unit)}"
        if self._mostly_sheets:
            title += f"; {_SHEETS_ADVICE}"
        cells = {"order": f"{facts['order']:.2f}"}
        cells |= {name: f"{facts[name]:.1f}°" for name in ("angle", "elevation") if name in facts}
        cells["wavelength"] = wording.length(facts["wavelength"], self._unit)
        diagonal = list(statistics.named(facts["tensor"]).items())[: self.volume.ndim]
        cells |= {name.replace("_", ""): f"{value:.3f}" for name, value in diagonal}
        legend = "The order is 0 if no direction is preferred, and 1 if all are the same. "
        legend += wording.ANGLES + ", and elevation is towards z" * (self.volume.ndim == 3)
        legend += ". The last columns are the diagonal of the orientation tensor."
        rows = [list(cells.values())]
        return page.Table(title + remarks, list(cells), rows, legend=legend, coloured=False)

    def report(self, name: str, command: str, notes: Sequence[str]) -> str:
        """The page on the input `name`, whose run `command` repeats."""
        plots = self._plots() if self.counted.weight else []
        return page.page(name, command, self.table, self.gallery, plots, notes, self._findings())

    def cell(self) -> str:
        """What a notebook shows."""
        return page.cell(self.table, self.gallery)

    @cached_property
    def gallery(self) -> Gallery:
        gallery, high = self._blank, np.nan_to_num(self._quantile("wavelength", 0.98)) or 1.0
        coherence = gallery.heat(self.maps["coherence"], 1)
        wavelength = gallery.heat(self.maps["wavelength"], high, gallery.unit)
        gallery.panels += [
            Panel(
                self.of.capitalize(),
                "grey where incoherent",
                {"": self._directions()},
                tint=coherence,
            ),
            Panel("Coherence", "", {"": coherence}),
            Panel("Wavelength", "", {"": wavelength}),
        ]
        gallery.sought = Sought("Least coherent", coherence)
        return gallery

    @property
    def _mostly_sheets(self) -> bool:
        return self.of == "axis" and self.facts.get("planarity", 0) > _SHEETS

    @property
    def _unit(self) -> str:
        return wording.unit_name(self.volume.calibrated, self.volume.unit, self.volume.ndim)

    @cached_property
    def _blank(self) -> Gallery:
        return Gallery.of(self.volume, maps=3)

    @cached_property
    def _weights(self) -> list[np.ndarray]:
        return self._shown(self.maps["weight"])

    def _shown(self, values: Array) -> list[np.ndarray]:
        """For each plane, the voxels of its slices."""
        return [stack[..., 0] for stack in picks(values, None, self._blank.sampler.planes)]

    def _quantile(self, name: str, share: float) -> float:
        """Of a map in the slices that are shown, by the voxels' weight."""
        values, weights = (
            np.concatenate([stack.ravel()[:: 1 + stack.size // 100_003] for stack in stacks])
            for stacks in (self._shown(self.maps[name]), self._weights)
        )
        if not weights.any():
            return np.nan
        return float(np.quantile(values, share, weights=weights, method="inverted_cdf"))

    def _findings(self) -> list[str]:
        facts = self.facts
        done = wording.treatment(self.volume.screen.remarks(), self.gallery.masked)
        if not self.counted.weight:
            return ["Nothing has a direction.", *done]
        rise = f" and an elevation of {facts['elevation']:.1f}°" if "elevation" in facts else ""
        said = [
            f"The mean {self.of} lies at {facts['angle']:.1f}°{rise}, with an order of "
            f"{facts['order']:.2f} on a scale from 0 to 1.",
            f"It was measured at a scale of {wording.length(self.scale, self._unit)}.",
            *done,
        ]
        if facts["order"] < _WEAK:
            said.append("The order is so low that the mean direction says little.")
        return said + [wording.sentence(_SHEETS_ADVICE)] * self._mostly_sheets

    def _directions(self) -> Classes:
        """A class for each angle, and in 3D for each elevation too."""
        ndim, step = self.volume.ndim, _DEGREES[self.volume.ndim]
        count = 180 // step

        def numbered(*vector: np.ndarray) -> np.ndarray:
            vector = tuple(map(np.nan_to_num, vector))
            number = np.rint(statistics.azimuth(vector, -step / 2) / step).clip(0, count - 1)
            if ndim == 3:
                number += count * np.rint((statistics.elevation(vector, -step / 2) + 90) / step)
            return (number + 1) * np.any(vector, axis=0)

        rises, turns = np.indices((count + 1 if ndim == 3 else 1, count)).reshape(2, -1) * step
        names = [
            f"{turn}°" + f", elevation {rise - 90}°" * (ndim == 3)
            for turn, rise in zip(turns, rises, strict=True)
        ]
        palette = angles.palette(turns, rises - 90 if ndim == 3 else None)
        raster = self._blank.raster(self._blank.sampler.labels(numbered, *self.vector))
        return Classes(raster, names, palette, angles.bar(ndim), exact=False)

    def _plots(self) -> list[page.Plot]:
        histogram, profile = self.counted.histogram, self.profile
        if histogram.joint is None:
            key = "Angles run anticlockwise from x, as the image is shown."
            rose = "The area of a petal is the share of its bin."
            spread = page.Plot("Rose", angles.rose(histogram.shares), rose)
        else:
            key = "The half of the sphere towards z at equal area, with rings at 30° and 60°."
            svg, peak = angles.pole_figure(histogram.joint)
            poles = f"The same half: dark at 0, light at {peak:.3g} times a uniform spread."
            spread = page.Plot("Pole figure", svg, poles)
        curves = dict(list(statistics.named(profile.tensor).items())[: self.volume.ndim])
        curves = {name.replace("_", ""): curve for name, curve in curves.items()}
        letter = "zyx"[self.along - self.volume.ndim]
        label = f"{letter} ({self._unit})" if self._unit else letter
        lines = angles.profile(profile.positions, curves | {"order": profile.order}, label)
        return [
            page.Plot("Key", angles.key(self.volume.ndim), key),
            spread,
            page.Plot("Profile", lines, "The tensor's diagonal and the order, slice by slice."),
        ]
