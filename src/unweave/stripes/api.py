"""Take stripes, curtains and rings out of an image."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np

from .. import blocks
from .._core import checks
from .._core.arrays import copied, is_dask
from .._core.threadpool import serial_blas
from .._core.volume import Volume
from ..errors import InputError
from ..screening.screen import Screened, screened
from . import fit
from . import thresholds as t
from .defects import Defects
from .finding import Finding
from .frames import Straight, StripeFrame
from .operator import Removal
from .removal import Stripes
from .result import Destriped
from .survey import View, sighted

_STRONGEST = 10.0


class _Options(NamedTuple):
    multiplicative: bool | None
    strength: float


@serial_blas
def destripe(
    image: Any,
    kind: Literal["auto", "lines", "rings"] = "auto",
    direction: Sequence[float] | None = None,
    centre: Sequence[float] | None = None,
    *,
    multiplicative: bool | None = None,
    strength: float = 1.0,
    axis: int | None = None,
    spacing: Sequence[float] | None = None,
    mask: Any | None = None,
    channel_axis: int | None = None,
    keep_padding: bool = False,
) -> Destriped:
    """Find the stripes or rings of an image or a volume, and take them out.

    It handles stripes of full length and fading ones, row offsets, dead lines, rings and arcs.
    Where it finds none, it gives the input back unchanged.

    Parameters
    ----------
    image
        An `Image`, or an array of any library, ordered ``(z,) y, x``. A Dask or Zarr array is
        measured block by block, and its result is a Dask array.
    kind
        What to look for: straight ``"lines"``, ``"rings"``, or either.
    direction
        The lines' normal, in physical space and array-axis order: ``(0, 1)`` for vertical ones.
        In a volume it has three numbers, or two for the normal within a slice.
    centre
        The rings' centre in a slice, in pixels: ``(y, x)``. With this or `direction`, stripes are
        taken to be there, and so faint, few or periodic ones go too.
    multiplicative
        Whether the stripes multiply the image, as a shadow does, or add. By default it is found.
    strength
        Below 1, the share of the stripes to take out. Above 1, fainter and shorter stripes go too,
        and with them more of the specimen.
    axis
        For a volume, the axis along which its slices lie. By default 0, unless lines show far
        better in other slices.
    spacing
        The size of a voxel along each axis.
    mask
        Nonzero where voxels count. The others, and NaN voxels, stay as they are.
    channel_axis
        The axis that holds channels. Without it, an array of three axes is a volume.
    keep_padding
        Do not mask a constant outside a CT reconstruction's circle, or in a frame.

    Returns
    -------
    clean : Destriped
        The image, in the input's shape and dtype, and what was found.

    Examples
    --------
    >>> columns = np.random.default_rng(0).normal(0, 10, 512)
    >>> clean = unweave.destripe(data.camera() + columns)
    >>> clean.kind, clean.direction, clean.multiplicative
    ('lines', (0.0, 1.0), False)
    """
    given = Volume.of(image, spacing=spacing, mask=mask, channel_axis=channel_axis)
    strength = checks.number(strength, "strength", 0, _STRONGEST)
    kind, stacks = _kind(kind, direction, centre, multiplicative), _stacks(given, axis)
    options, volume = _Options(multiplicative, strength), _screened(given, keep_padding)

    frame = None if direction is None else _lines(given, direction, stacks)
    stacks = [frame.order[0]] if frame else stacks[: 1 if kind == "rings" else 3]
    views = {stack: View.each(volume, stack) for stack in stacks}
    if centre is not None:
        frame = views[stacks[0]][0].ring_frame(_centre(centre, views[stacks[0]][0]))
    gate = 0.0 if frame else 1 / max(strength, 1) ** 0.5
    if not frame and (seen := sighted(views, kind)) and seen.score > gate:
        frame = seen.frame

    own = views[frame.order[0] if frame else stacks[0]]
    defects = [
        [] if kind == "rings" else fit.find_defects(volume, v.channel, v.light, v.slices.stack)
        for v in own
    ]
    flawed = [each for found in defects for each in found if each.lone or each.dead.any()]
    striped = frame is not None
    if gate and isinstance(frame, Straight) and abs(frame.slope) < t.WITH_DEFECTS:
        frame = next((each.frame for each in flawed if each.frame.order == frame.order), frame)
    if not (frame := frame or (flawed[0].frame if flawed else None)) or not strength:
        return _unchanged(given)

    channels = [
        stripes
        for view, found in zip(own, defects, strict=True)
        if (stripes := _measured(view, frame, found, gate if striped else None, options))
    ]
    if not channels:
        return _unchanged(given)
    (clean,) = blocks.apply(Removal(tuple(channels), volume.screen), volume)
    if np.ma.isMaskedArray(given.data):
        clean = np.ma.array(clean, mask=given.data.mask.copy())
    return Destriped(clean, given, Finding.of(channels, given))


def _measured(
    view: View,
    frame: StripeFrame,
    defects: Sequence[Defects],
    gate: float | None,
    options: _Options,
) -> Stripes | None:
    """The stripes of one channel, if it has any.

    `gate` is the score that they need. It is 0 if the user has named them, and None if the input
    has no more than defective lines.
    """
    volume, dead = view.slices.volume, tuple(each for each in defects if each.dead.any())
    shows = gate is not None and (
        not gate or volume.channels == 1 or view.judged(frame).score > t.OTHER_CHANNELS * gate
    )
    lone = any(each.lone and each.frame == frame for each in defects)
    if not (shows or lone or dead):
        return None
    light = view.light_for(frame, options.multiplicative)
    bare = Stripes(view.channel, frame, light, dead, fades=False, strength=options.strength)
    if not (shows or lone):
        return bare
    stripes = fit.measured(bare, volume, periodic=gate == 0)
    if not (shows and view.fades(stripes)):
        return stripes
    if gate and view.is_specimen(stripes):
        return bare if dead else None
    stripes = replace(stripes, fades=True)
    if not isinstance(frame, Straight):
        return stripes
    if light.level and not stripes.drifts:  # they may yet be plain shadows
        shade = view.light_for(frame, options.multiplicative, fades=True)
        if shade.multiplies and shade.level != light.level:
            shadows = replace(bare, light=shade, fades=True)
            stripes = fit.measured(shadows, volume, periodic=gate == 0)
    return fit.measured(stripes, volume, periodic=gate == 0)


def _screened(volume: Volume, keep_padding: bool) -> Screened:
    """Hot voxels are not filled in: the weights heed none, and a dead line must be seen."""
    found = screened(volume, keep_padding)
    return replace(found, screen=replace(found.screen, bulks=(), outliers=0.0))


def _unchanged(volume: Volume) -> Destriped:
    data = volume.data
    if volume.lazy and not is_dask(data):
        import dask.array as da

        data = da.from_array(data)
    return Destriped(copied(data), volume, Finding())


def _kind(kind: Any, direction: Any, centre: Any, multiplicative: Any) -> Any:
    """What the options come to, if they agree."""
    if not isinstance(kind, str) or kind not in ("auto", "lines", "rings"):
        raise InputError(f"kind must be 'auto', 'lines' or 'rings', not {kind!r:.40}")
    if not isinstance(multiplicative, bool | np.bool | None):
        raise InputError(f"multiplicative must be True, False or None, not {multiplicative!r:.40}")
    implied = {kind, *["lines"] * (direction is not None), *["rings"] * (centre is not None)}
    if {"lines", "rings"} <= implied:
        raise InputError("a direction is for lines and a centre for rings: ask for one kind")
    return (implied - {"auto"} or {"auto"}).pop()


def _stacks(volume: Volume, axis: int | None) -> list[int]:
    """The axes, among three, along which slices may lie: the likeliest first."""
    if str(volume.data.dtype).endswith("bool"):
        raise InputError("a binary image has no stripes to take out: give its grey values")
    if volume.ndim == 2:
        if axis is not None:
            raise InputError("axis is for a volume, but this is a 2D image: leave it out")
        return [0]
    if axis is not None:
        return [checks.whole(axis, "axis", -3, 2) % 3]
    thinnest = int(np.argmin(volume.shape))
    return [thinnest] if volume.shape[thinnest] < 16 else [0, 1, 2]


def _numbers(values: Any, name: str, counts: set[int]) -> np.ndarray:
    try:
        found = np.array(values, float)
    except TypeError, ValueError:
        found = np.empty(0)
    if found.ndim != 1 or len(found) not in counts or not np.isfinite(found).all():
        many = " or ".join(map(str, sorted(counts)))
        raise InputError(f"{name} must be {many} finite numbers, not {values!r:.40}")
    return found


def _lines(volume: Volume, direction: Any, stacks: Sequence[int]) -> StripeFrame:
    """The frame of a given normal, with the first of the `stacks` whose slices show it."""
    normal = _numbers(direction, "direction", {2, volume.ndim})
    normal = np.insert(normal, stacks[0], 0) if len(normal) == 2 else normal
    if not normal.any():
        raise InputError("direction must not be 0: give the stripes' normal, such as (0, 1)")
    normal = normal / np.abs(normal).max() * (1, *volume.spacing)[-3:]
    normal[np.abs(normal) < 1e-9 * np.abs(normal).max()] = 0
    usable = [
        stack for stack in stacks if abs(normal[stack]) <= 2 * np.delete(abs(normal), stack).max()
    ]
    if not usable:
        raise InputError("stripes of that direction lie flat in the slices: give another axis")
    return Straight.with_normal(volume.shape, normal[-volume.ndim :].tolist(), usable[0])


def _centre(centre: Any, view: View) -> np.ndarray:
    found, sides = _numbers(centre, "centre", {2}), view.slices.shape[1:]
    if (np.abs(found - sides / 2) > 4 * sides.max()).any():
        raise InputError(f"the centre {centre!r:.40} is far outside the image: give it in pixels")
    return found
