"""A field of directions as a table, a picture and a page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from PIL import Image

from .._core.arrays import Array
from ..report import angles, page, wording
from ..report.gallery import Frames, Gallery, Panel
from ..report.picks import picks
from ..screening.screen import Screened
from . import statistics
from .statistics import Tally

_TINT = 2  # over the coherence
_SHEETS = 0.7  # the mean planarity from which a volume's axes say little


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
        if self.of == "axis" and facts.get("planarity", 0) > _SHEETS:
            title += "; it is mostly sheets, whose normals say more than their axes"
        cells = {"order": f"{facts['order']:.2f}"}
        cells |= {name: f"{facts[name]:.1f}°" for name in ("angle", "elevation") if name in facts}
        cells["wavelength"] = wording.length(facts["wavelength"], self._unit)
        diagonal = list(statistics.named(facts["tensor"]).items())[: self.volume.ndim]
        cells |= {name.replace("_", ""): f"{value:.3f}" for name, value in diagonal}
        return page.Table(title + remarks, list(cells), [list(cells.values())])

    def report(self, name: str, command: str, notes: Sequence[str]) -> str:
        """The page on the input `name`, whose run `command` repeats."""
        plots = self._plots() if self.counted.weight else []
        return page.page(name, command, self.table, self.gallery, plots, notes)

    def cell(self) -> str:
        """What a notebook shows."""
        return page.cell(self.table, self.gallery)

    @cached_property
    def gallery(self) -> Gallery:
        gallery, high = self._blank, np.nan_to_num(self._quantile("wavelength", 0.98)) or 1.0
        key = "red at 0°, green at 60°, blue at 120°"
        key = key if self.volume.ndim == 2 else "red along x, green y, blue z"
        longest = f"dark at 0, light at {wording.length(high, self._unit)}"
        coherence = gallery.heat(self.maps["coherence"], 1)
        gallery.panels += [
            Panel(self.of.capitalize(), key, {"": self._coloured()}),
            Panel("Coherence", "dark at 0, light at 1", {"": coherence}),
            Panel("Wavelength", longest, {"": gallery.heat(self.maps["wavelength"], high)}),
        ]
        return gallery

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
        return [stack[..., 0] for stack in picks(values, None, self._blank.planes)]

    def _quantile(self, name: str, share: float) -> float:
        """Of a map in the slices that are shown, by the voxels' weight."""
        values, weights = (
            np.concatenate([stack.ravel()[:: 1 + stack.size // 100_003] for stack in stacks])
            for stacks in (self._shown(self.maps[name]), self._weights)
        )
        if not weights.any():
            return np.nan
        return float(np.quantile(values, share, weights=weights, method="inverted_cdf"))

    def _coloured(self) -> Frames:
        """The scan, tinted by direction as far as it is coherent."""
        gallery, vector = self._blank, [self._shown(part) for part in self.vector]
        coherence = self._shown(self.maps["coherence"])
        frames: Frames = [[] for _ in gallery.planes]
        for p, plane in enumerate(gallery.planes):
            for i, scan in enumerate(gallery.panels[0].views[""][p]):
                tint = np.minimum(_TINT * coherence[p][i], 1)
                hues = angles.direction_colours([part[p][i] for part in vector])
                grey = np.asarray(scan.convert("L")) / 255
                plain = grey * (1 - plane.averaged(tint))
                rgb = [plain + (0.15 + 0.85 * grey) * plane.averaged(tint * hue) for hue in hues]
                frames[p].append(Image.fromarray((255 * np.dstack(rgb).clip(0, 1)).astype("u1")))
        return frames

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
