"""How a pattern is kept in a model file: a JSON entry that names its arrays."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..clustering.describe import Template
from ..filters.bank import FilterBank
from ..filters.gains import Band
from ..filters.sphere import sphere
from ..filters.streaks import Curve, Streaks
from ..filters.weights import Weights

Entry = dict[str, Any]


def write(template: Template, arrays: dict[str, np.ndarray]) -> Entry:
    """The entry for `template`. Its tables are added to `arrays`."""

    def gain(share: Curve | Weights) -> Entry:
        if isinstance(share, Curve):
            return {"radii": share.radii.tolist(), "gains": share.gains.tolist()}
        name = f"weights-{len(arrays)}"
        arrays[name] = share.table
        return {"table": name, "lowest": share.lowest}

    streaks = template.streaks
    return {
        "kind": template.kind,
        "direction": template.direction,
        "wavelength": template.wavelength,
        "bands": [[band.wavelength, *band.direction] for band in template.bands],
        "weights": gain(template.weights),
        "streaks": streaks
        and {
            "direction": streaks.direction,
            "unedge": gain(streaks.unedge),
            "share": gain(streaks.share),
        },
    }


@dataclass(frozen=True)
class Reader:
    """Undoes `write`, and raises an error for anything that `write` cannot have made."""

    arrays: dict[str, np.ndarray]
    ndim: int
    bank: FilterBank

    def template(self, entry: Entry) -> Template:
        kind, bank = entry["kind"], self.bank
        require(kind in ("stripes", "sheets", "fibres", "grains") and bool(entry["bands"]))
        return Template(
            kind=kind,
            direction=None if kind == "grains" else self._direction(entry["direction"]),
            wavelength=positive(entry["wavelength"]),
            bands=tuple(
                Band(positive(length), self._direction(direction), bank.octaves, bank.angular_sigma)
                for length, *direction in entry["bands"]
            ),
            weights=self._weights(entry["weights"]),
            streaks=entry["streaks"] and self._streaks(entry["streaks"], kind == "fibres"),
        )

    def _direction(self, values: Sequence[float]) -> tuple[float, ...]:
        require(len(values) == self.ndim and abs(math.hypot(*values) - 1) < 1e-5)
        return tuple(map(float, values))

    def _weights(self, entry: Entry) -> Weights:
        table = self.arrays[entry["table"]].astype(np.float32)
        require(table.shape[1:] == sphere(self.ndim).area.shape)
        require(bool(0 <= table.min() <= table.max() <= 1))
        return Weights(table, positive(entry["lowest"]))

    def _curve(self, entry: Entry) -> Curve:
        radii, gains = np.array([list(map(positive, entry["radii"])), entry["gains"]], float)
        require(0 <= gains.min() <= gains.max() <= 2 and bool(np.all(np.diff(radii) > 0)))
        return Curve(radii, gains)

    def _streaks(self, entry: Entry, fibres: bool) -> Streaks:
        share = (self._weights if "table" in entry["share"] else self._curve)(entry["share"])
        direction = self._direction(entry["direction"])
        return Streaks(direction, fibres, self._curve(entry["unedge"]), share)


def require(condition: bool) -> None:
    if not condition:
        raise ValueError("the parts of the model do not fit together")


def positive(value: float) -> float:
    require(0 < value < math.inf)
    return float(value)
