"""Nikon ND2. Each of its stage positions is a series."""

import math
from functools import partial
from pathlib import Path

import nd2
import numpy as np

from .._core.boxes import Box
from ..errors import InputError
from ._contents import DEFLATE_RATIO, Contents, Request, check_held, check_memory
from ._lazy import PlanesOfFile, header_only
from ._series import choose

_LETTERS = {"T": "t", "Z": "z"}


def read(path: Path, request: Request) -> Contents:
    with header_only(), nd2.ND2File(path) as file:
        about, dtype = file.attributes, file.dtype
        shape = (about.heightPx, about.widthPx or 0, about.componentCount)
        ratio = DEFLATE_RATIO if about.compressionType or file.is_legacy else 1
        check_held((about.sequenceCount, *shape), dtype, path.stat().st_size * ratio)
        check_memory(shape, dtype)
        if about.compressionType == "lossy" and not file.is_legacy:  # nd2 takes it for plain values
            raise InputError("its compression is lossy, which nd2 cannot undo: export it as TIFF")
        loops = {axis: n for axis, n in file.sizes.items() if axis not in "CYXS"}
        steps = _steps(file)

    notes: list[str] = []
    frames = _frames(list(loops.values()), about.sequenceCount, notes)
    letters = [_LETTERS.get(axis, "?") for axis in loops if axis != "P"]
    frames = np.moveaxis(frames, list(loops).index("P"), 0) if "P" in loops else frames[None]
    frames = frames[choose([f"position {n}" for n in range(len(frames))], request.series)]
    chunks = shape if ratio > 1 else None
    plane = partial(_plane, np.ravel(frames), about.channelCount or 1, shape)
    data = PlanesOfFile(frames.shape, shape, dtype, plane, chunks, partial(nd2.ND2File, path))
    axes = "".join(letters) + "yxc"
    spacing = {axes.index(axis): (step, "um") for axis, step in steps.items() if axis in axes}
    return Contents(data, axes, spacing, notes=notes)


def _steps(file: nd2.ND2File) -> dict[str, float]:
    """The steps that are calibrated, and are lengths: nd2 gives 1 for the others."""
    if not file.metadata.channels:
        return {}
    volume = file.metadata.channels[0].volume
    known = (*volume.axesCalibrated[:2], volume.axesCalibrated[2] or file.is_legacy)
    stated = zip("xyz", file.voxel_size(), known, volume.axesInterpretation, strict=True)
    return {axis: step for axis, step, ok, kind in stated if ok and kind == "distance"}


def _frames(loops: list[int], count: int, notes: list[str]) -> np.ndarray:
    """The number of the frame at each turn of the `loops`. Those that never came are left out."""
    if count < (planned := math.prod(loops)):
        if not (turns := count // math.prod(loops[1:])):
            raise InputError(
                f"it stops after {count} of its {planned} frames: export those as TIFF"
            )
        notes.append(f"It stops after {count} of its {planned} frames; the whole runs are read.")
        loops = [turns, *loops[1:]]
    return np.arange(math.prod(loops)).reshape(loops)


def _plane(
    frames: np.ndarray,
    channels: int,
    shape: tuple[int, ...],
    file: nd2.ND2File,
    number: int,
    box: Box,
) -> np.ndarray:
    """With the channels last again, as the file has them."""
    values = file.read_frame(frames[number]).reshape(channels, *shape[:2], -1)
    return np.moveaxis(values, 0, 2).reshape(shape)[box]
