"""A grid of directions, where opposite ones are the same.

The nodes lie on the faces of a square or cube, one face an axis, at nearly equal angles. So a
frequency finds its node by arithmetic alone. Saved models depend on this layout.
"""

from functools import cache, cached_property
from typing import Any

import numpy as np

from .._core.jit import inlined, kernel

SIDE_2D, SIDE_3D = 181, 21  # nodes along a face: 0.5° and 4.5° apart
BEND = 0.273  # t(1 + BEND(1 − |t|)) is nearly 4/π · arctan t


class Sphere:
    """The directions of `ndim` dimensions. Get one from `sphere`."""

    def __init__(self, ndim: int) -> None:
        self.ndim, self.side = ndim, SIDE_2D if ndim == 2 else SIDE_3D
        self.step = 90 / (self.side - 1)
        even = np.linspace(-1, 1, self.side)
        root = np.sqrt((1 + BEND) ** 2 - 4 * BEND * np.abs(even))
        slopes = np.sign(even) * (1 + BEND - root) / (2 * BEND)
        widths = np.where(np.abs(even) == 1, 0.5, 1) / root  # two faces share each edge
        face = np.stack(np.meshgrid(*[slopes] * (ndim - 1), indexing="ij"), -1).reshape(
            -1, ndim - 1
        )
        points = np.concatenate([np.insert(face, axis, 1, axis=1) for axis in range(ndim)])
        lengths = np.linalg.norm(points, axis=1)
        self.nodes = points / lengths[:, None]
        area = (
            np.tile(widths if ndim == 2 else np.outer(widths, widths).ravel(), ndim) / lengths**ndim
        )
        self.area = area / area.sum()
        self._bells: dict[float, np.ndarray] = {}

    @cached_property
    def cosines(self) -> np.ndarray:
        """Of the angle between each two nodes."""
        nodes = self.nodes.astype(np.float32)
        return np.minimum(np.abs(nodes @ nodes.T), 1)

    @cached_property
    def neighbours(self) -> list[list[int]]:
        """The nodes around each."""
        close = self.cosines > np.cos(np.radians(1.6 * self.step))
        return [np.flatnonzero(row).tolist() for row in close]

    def bell(self, degrees: float) -> np.ndarray:
        """A Gaussian of the angle between each two nodes, with a peak of 1."""
        if degrees not in self._bells:
            exponent = (self.cosines - 1) / np.float32(np.radians(degrees) ** 2)
            self._bells[degrees] = np.exp(np.maximum(exponent, -10)) * (exponent > -10)
        return self._bells[degrees]

    def spread(self, amounts: np.ndarray, degrees: float) -> np.ndarray:
        """The sum of `amounts` around each node, along the last axis."""
        return amounts.astype(np.float32) @ self.bell(degrees)

    def smooth(self, values: np.ndarray, degrees: float) -> np.ndarray:
        """The mean of `values` around each node, along the last axis."""
        return self.spread(values * self.area, degrees) / self.spread(self.area, degrees)

    @cached_property
    def circles(self) -> np.ndarray:
        """For each node in 3D, the nodes along the great circle that has it for a pole."""
        first = np.cross(self.nodes, np.eye(3)[np.abs(self.nodes).argmin(1)])
        first /= np.linalg.norm(first, axis=1, keepdims=True)
        turns = np.linspace(0, np.pi, 40, endpoint=False)[:, None]
        points = first[:, None] * np.cos(turns) + np.cross(self.nodes, first)[:, None] * np.sin(
            turns
        )
        return _nearest_nodes(points.reshape(-1, 3).astype(np.float32)).reshape(len(first), -1)


sphere = cache(Sphere)


@inlined
def place(z: np.float32, y: np.float32, x: np.float32, flat: bool) -> tuple[int, Any, Any]:
    """A direction's face, and its row and column there. A `flat` one, in 2D, ignores `y`."""
    first = (abs(z) >= abs(x)) & (abs(z) >= abs(y))  # plain choices, which vectorise
    last = (abs(x) > abs(z)) & (abs(x) > abs(y))
    face = 0 if first else 2 if last & (not flat) else 1
    lead = z if first else x if last else y
    down = y if first else z
    across = (z if flat else y) if last else x
    one, bend = np.float32(1), np.float32(BEND)
    middle = np.float32((SIDE_2D if flat else SIDE_3D) // 2)
    s, t = down / lead, across / lead
    row = np.float32(0) if flat else middle + middle * s * (one + bend * (one - abs(s)))
    return face, row, middle + middle * t * (one + bend * (one - abs(t)))


@inlined
def nearest(z: np.float32, y: np.float32, x: np.float32, flat: bool) -> Any:
    """The node nearest to a direction."""
    face, row, column = place(z, y, x, flat)
    half = np.float32(0.5)
    first = face * SIDE_2D if flat else (face * SIDE_3D + np.int32(row + half)) * SIDE_3D
    return first + np.int32(column + half)


@kernel
def _nearest_nodes(points: np.ndarray) -> np.ndarray:
    nodes = np.empty(len(points), np.int32)
    for i in range(len(points)):
        nodes[i] = nearest(points[i, 0], points[i, 1], points[i, 2], False)
    return nodes
