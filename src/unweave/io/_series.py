"""Choosing one image among several, and one evenly spaced run among slices with gaps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from ..errors import InputError
from ._contents import Request

_LISTED = 8
_EVEN = 0.02  # of a step: positions are stored rounded


def listing(names: Sequence[str], first: int = 0) -> str:
    shown = [f"{first + i}: {name}" for i, name in enumerate(names[:_LISTED])]
    return "; ".join(shown + ["..."] * (len(names) > _LISTED))


def choose(names: Sequence[str], choice: int | str | None, what: str = "images") -> int:
    """The index of the series that the caller chose, by index or name, or of the only one."""
    if choice is None and len(names) == 1:
        return 0
    if str(choice).isdecimal() and int(str(choice)) < len(names):
        return int(str(choice))
    if choice in names:
        return names.index(choice)
    problem = f"it holds {len(names)} {what}" if choice is None else f"it has no series {choice}"
    raise InputError(f"{problem}: choose with --series ({listing(names)})")


@dataclass(frozen=True, eq=False)
class Stack:
    """Slices in order, with the position of each and the step that there should be between them."""

    name: str
    slices: Sequence[Any]
    positions: np.ndarray
    step: float
    fault: str = ""
    """What to say if the steps are uneven."""

    def runs(self) -> list[Stack]:
        """Its evenly spaced parts."""
        uneven = np.abs(np.diff(self.positions) - self.step) > _EVEN * self.step
        cuts = [0, *(np.flatnonzero(uneven) + 1), len(self.slices)]
        return [
            Stack(
                f"slices {self.positions[a]:g} to {self.positions[b - 1]:g}",
                self.slices[a:b],
                self.positions[a:b],
                self.step,
            )
            for a, b in pairwise(cuts)
        ]


def choose_stack(stacks: Sequence[Stack], request: Request, notes: list[str]) -> Stack:
    """The stack to read. The runs of those with gaps are further series, numbered after them."""
    parts = [runs if len(runs := stack.runs()) > 1 else [] for stack in stacks]
    runs = [run for part in parts for run in part]
    if str(request.series).isdecimal() and 0 <= int(str(request.series)) - len(stacks) < len(runs):
        return runs[int(str(request.series)) - len(stacks)]
    index = choose([stack.name for stack in stacks], request.series, "series")
    if parts[index] and not request.ignore_gaps:
        first = len(stacks) + sum(map(len, parts[:index]))
        raise InputError(
            f"{stacks[index].fault}: restore what is missing, choose an even run with --series "
            f"({listing([run.name for run in parts[index]], first)}), or stack them as they are "
            "with --ignore-gaps"
        )
    if parts[index]:
        notes.append(f"Stacked as if evenly spaced, though {stacks[index].fault}.")
    return stacks[index]


def is_image(shape: Sequence[int] | None) -> bool:
    return sum(n > 1 for n in shape or ()) >= 2


def choose_dataset(shapes: Mapping[str, tuple[int, ...]], missing: str | None) -> str:
    """The only array that can be an image. `missing` is a name that was asked for in vain."""
    images = [name for name, shape in shapes.items() if is_image(shape)]
    if len(images) == 1 and missing is None:
        return images[0]
    if not images:
        raise InputError("it holds no array of 2 or more axes: give an image or a volume")
    listed = "; ".join(f"{name} {shapes[name]}" for name in images[:_LISTED])
    problem = f"it has no dataset {missing}" if missing else f"it holds {len(images)} arrays"
    raise InputError(f"{problem}: choose with --dataset ({listed})")
