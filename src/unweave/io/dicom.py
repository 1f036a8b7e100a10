"""DICOM: one file, a series of files, or an enhanced file with a geometry for each frame."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pydicom

from ..errors import InputError
from . import _dicom_pixels, _frame
from ._contents import Contents, Request
from ._lazy import Planes, blaming
from ._series import Stack, choose_stack

_SAME_PLACE = 1e-3  # mm
_SAME_DIRECTION = 1e-3
_FRAME_TIME = (0x00181063, 0x00181065)


@dataclass(frozen=True, eq=False)
class _Frame:
    """One slice, and the attributes that hold for it."""

    path: Path
    file: pydicom.Dataset
    index: int
    groups: Sequence[pydicom.Dataset]
    """An enhanced file's functional groups: the frame's own, then the shared ones."""

    def get(self, sequence: str, keyword: str, default: Any = None) -> Any:
        holders = (group[sequence][0] for group in self.groups if group.get(sequence))
        values = (holder.get(keyword) for holder in (*holders, self.file))
        return next((value for value in values if value not in (None, "")), default)

    def vector(self, sequence: str, keyword: str) -> np.ndarray | None:
        value = self.get(sequence, keyword)
        return None if value is None else np.array(value, float)

    @cached_property
    def position(self) -> Any:
        """A file of frames without functional groups gives only that of its first."""
        stated = self.vector("PlanePositionSequence", "ImagePositionPatient")
        file, count = self.file, int(self.file.get("NumberOfFrames") or 1)
        if count == 1 or "PerFrameFunctionalGroupsSequence" in file or _timed(file):
            return stated
        if stated is None or self.cosines is None:
            return None
        normal = np.cross(self.cosines[:3], self.cosines[3:])
        if len(offsets := file.get("GridFrameOffsetVector") or []) == count:
            return stated + normal * (offsets[self.index] - offsets[0])
        return stated + normal * self.index * float(self.step) if self.step else None

    @property
    def step(self) -> Any:
        """Between slices, where no positions tell."""
        keywords = ("SpacingBetweenSlices", "SliceThickness")
        return next(filter(None, (self.get("PixelMeasuresSequence", k) for k in keywords)), None)

    @cached_property
    def cosines(self) -> Any:
        """The directions of x, then of y."""
        return self.vector("PlaneOrientationSequence", "ImageOrientationPatient")

    @cached_property
    def rescale(self) -> tuple[float, float]:
        sequence = "PixelValueTransformationSequence"
        slope = self.get(sequence, "RescaleSlope", self.file.get("DoseGridScaling") or 1)
        return float(slope), float(self.get(sequence, "RescaleIntercept", 0))

    @cached_property
    def turn(self) -> tuple[int, int, int]:
        """Its rank in the order of acquisition."""
        moment = self.get("FrameContentSequence", "TemporalPositionIndex")
        moment = moment or self.file.get("TemporalPositionIdentifier")
        return int(moment or 0), int(self.file.get("InstanceNumber") or 0), self.index


def _timed(file: pydicom.Dataset) -> bool:
    """Whether its frames follow each other in time."""
    return bool(np.isin(file.get("FrameIncrementPointer") or 0, _FRAME_TIME).any())


def read(path: Path, request: Request) -> Contents:
    return read_files([path], request)


def read_files(paths: Sequence[Path], request: Request) -> Contents:
    groups = _series([frame for path in paths for frame in _frames(path, request.lazy)])
    if not groups:
        raise InputError("it holds no DICOM image, or is cut off before its pixels: copy it again")
    notes: list[str] = []
    stack = choose_stack([_stack(frames) for frames in groups], request, notes)
    first = stack.slices[0][0]
    if "MOSAIC" in (first.file.get("ImageType") or ()):
        raise InputError("it is a mosaic of slices: convert it to NIfTI first, as dcm2niix does")
    if len({len(place) for place in stack.slices}) > 1:
        raise InputError(
            "some slice positions have more images than others: restore the missing files, or "
            "keep one acquisition in the folder"
        )
    frames = [frame for moment in zip(*stack.slices, strict=True) for frame in moment]
    pixels = _dicom_pixels.Pixels([(f.path, f.file, f.index, *f.rescale) for f in frames])
    counts = [len(stack.slices[0]), len(stack.slices)]
    if first.position is None and _timed(first.file):
        counts.reverse()
    data = Planes(counts, pixels.shape, pixels.dtype, pixels, pixels.shape)
    contents = Contents(data, "tzyxc"[: len(data.shape)], format="dicom", notes=notes)
    contents.no_data = pixels.no_data
    vars(contents).update(_geometry(stack, notes))
    return contents


def _frames(path: Path, lazy: bool) -> Iterator[_Frame]:
    with blaming(path):
        file = pydicom.dcmread(path, defer_size=1024 if lazy else None, force=True)
        if not any(key in file for key in ("PixelData", "FloatPixelData", "DoubleFloatPixelData")):
            kind = file.file_meta.get("MediaStorageSOPClassUID")
            if kind is None or "Image Storage" in kind.name:
                raise InputError("it is cut off before its pixels, or is not DICOM: copy it again")
            return  # a report, a directory or the like
        count = int(file.get("NumberOfFrames") or 1)
        _dicom_pixels.check_size(path, file, count)
        shared = list(file.get("SharedFunctionalGroupsSequence") or [])
        own = file.get("PerFrameFunctionalGroupsSequence")
        for index in range(count):
            yield _Frame(path, file, index, [own[index], *shared] if own else shared)


def _series(frames: list[_Frame]) -> list[list[_Frame]]:
    """The frames that can form one volume: one series, echo, size and orientation."""
    groups: dict[Any, list[list[_Frame]]] = defaultdict(list)
    for frame in frames:
        file, cosines = frame.file, frame.cosines
        key = (int(file.get("SeriesNumber") or 0), str(file.get("SeriesInstanceUID")))
        pixel = [f"{step:.4g}" for step in frame.get("PixelMeasuresSequence", "PixelSpacing", ())]
        grid = (file.Rows, file.Columns, str(pixel), cosines is None)
        kinds = groups[*key, str(file.get("EchoNumbers")), *grid]
        for group in kinds:
            if cosines is None or np.abs(group[0].cosines - cosines).max() < _SAME_DIRECTION:
                group.append(frame)
                break
        else:
            kinds.append([frame])
    return [group for key in sorted(groups) for group in groups[key]]


def _stack(frames: list[_Frame]) -> Stack:
    """Frames by position along their normal. Each of its slices lists that place's time points."""
    file = frames[0].file
    frames = sorted(frames, key=lambda frame: frame.turn)
    name = f"#{file.get('SeriesNumber') or '?'} {file.get('SeriesDescription') or ''}".strip()
    name += f", {len(frames)} image" + "s" * (len(frames) > 1)
    cosines, positions = frames[0].cosines, [frame.position for frame in frames]
    if cosines is None or any(position is None for position in positions):
        numbers = np.array([frame.turn[1] for frame in frames], float)
        if len(set(numbers)) < len(frames):
            numbers = np.arange(len(frames), dtype=float)
        return Stack(name, [[f] for f in frames], numbers, 1, "its instance numbers have a gap")

    heights = np.array(positions) @ np.cross(cosines[:3], cosines[3:])
    order = np.argsort(heights, kind="stable")
    places = np.split(order, np.flatnonzero(np.diff(heights[order]) > _SAME_PLACE) + 1)
    slices = [_without_copies([frames[i] for i in sorted(place)]) for place in places]
    levels = heights[[place[0] for place in places]]
    gaps = np.sort(np.diff(levels)) if len(levels) > 1 else np.ones(1)
    fault = f"its slice gaps are uneven, from {gaps[0]:.4g} to {gaps[-1]:.4g} mm"
    return Stack(name, slices, levels, gaps[(len(gaps) - 1) // 2], fault)


def _without_copies(frames: list[_Frame]) -> list[_Frame]:
    """A file that was copied under a second name is not a second time point."""
    if len(frames) == 1:
        return frames
    return list({(f.file.get("SOPInstanceUID") or f.path, f.turn): f for f in frames}.values())


def _geometry(stack: Stack, notes: list[str]) -> dict[str, Any]:
    first, last = stack.slices[0][0], stack.slices[-1][0]
    measures = "PixelMeasuresSequence"
    pixel = first.get(measures, "PixelSpacing") or first.file.get("ImagerPixelSpacing")
    if not pixel:
        return {}
    cosines, origin = first.cosines, first.position
    between = first.get(measures, "SpacingBetweenSlices")
    if cosines is None or origin is None:
        return {"spacing": {1: (first.step, "mm"), 2: (pixel[0], "mm"), 3: (pixel[1], "mm")}}
    normal = np.cross(cosines[:3], cosines[3:])
    across = normal * (abs(float(between or 1)) if first is last else stack.step)
    if (span := last.position - origin).any():
        across = span / (len(stack.slices) - 1)
        if len(stack.runs()) > 1:
            across *= stack.step / (across @ normal)
        if (tilt := np.degrees(np.arccos(min(1, across @ normal / np.linalg.norm(across))))) > 0.5:
            notes.append(f"Its slices are tilted by {tilt:.1f} degrees, and are not resampled.")
    steps = {1: across, 2: cosines[3:] * float(pixel[0]), 3: cosines[:3] * float(pixel[1])}
    return {**_frame.split(steps, "mm"), "origin": origin}
