"""A folder of numbered slices. One of DICOM files, or of an OME set, goes to that format."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from .._core.boxes import Box, extent
from ..errors import InputError
from . import formats
from ._contents import Contents, Request
from ._lazy import Planes, blaming, moved
from ._scanner import Log, log_of
from ._series import Stack, choose_stack

_PICTURES = ("tiff", "png", "jpeg", "bmp")
_LAZY = Request(lazy=True)
_NUMBER = re.compile(r"(\d+)")


def read(path: Path, request: Request) -> Contents:
    files, name, held = _survey(path)
    if name == "dicom":
        return formats.module(name).read_files(held, request)
    if name != "folder":
        return replace(formats.module(name).read(held[0], request), format=name)

    stacks = _stacks(held)
    logs = {stack: log_of(stack, files) for stack in stacks}
    notes: list[str] = []
    if request.series is None:
        request = replace(request, series=_reconstruction(path, logs, notes))
    if strays := sorted(set(held).difference(*(stack.slices for stack in stacks))):
        more = f" and {len(strays) - 1} more" if strays[1:] else ""
        notes.append(f"Left out {strays[0].name}{more}, outside the slices' numbering.")
    stack = choose_stack(stacks, request, notes)
    contents = _stacked(stack.slices, notes)
    if (log := log_of(stack, files)) and log.steps:
        steps = zip(map(contents.axes.index, "zyx"), (*log.steps, log.steps[1]), strict=True)
        contents.spacing = {axis: (step, "um") for axis, step in steps}
    return contents


def companions(path: Path) -> Iterator[Path]:
    """The files in a folder that reading it may use."""
    files, name, held = _survey(path)
    if name != "folder":
        yield from held
        return
    for stack in _stacks(held):
        yield from stack.slices
        if log := log_of(stack, files):
            yield log.path


def _survey(path: Path) -> tuple[list[Path], str, list[Path]]:
    """A folder's files, the format to read it in, and the files that have that format."""
    files = sorted(f for f in path.iterdir() if not f.name.startswith(".") and f.is_file())
    pictures = [f for f in files if _format(f) in _PICTURES]
    others = files
    if len(pictures) < 2:  # a DICOM disc keeps its series in folders within folders
        others = sorted(
            f for n in range(5) for f in path.glob("[!.]*/" * n + "[!.]*") if f.is_file()
        )
    scans = [f for f in others if _format(f) == "dicom" or (not _format(f) and _is_dicom(f))]
    if len(scans) > (len(pictures) > 1):  # one DICOM file among slices is a stray
        return files, "dicom", scans
    if not pictures:
        raise InputError("it holds no TIFF, PNG, JPEG, BMP or DICOM slices: name the file to read")
    if len(pictures) == 1:
        return files, formats.identify(pictures[0]), pictures
    if members := _one_set(pictures):
        return files, "tiff", [pictures[0], *members]
    return files, "folder", pictures


def _reconstruction(path: Path, logs: Mapping[Stack, Log | None], notes: list[str]) -> int | None:
    """The number of the one stack that a scanner's log calls its reconstruction, if there is."""
    found = [(i, stack, log) for i, (stack, log) in enumerate(logs.items()) if log and log.steps]
    if len(found) == 1 and len(logs) > 1:
        index, stack, log = found[0]
        notes.append(f"Read {stack.name}, which {log.path.name} describes; --series has the rest.")
        return index
    if len(logs) == 1 and not found and any(logs.values()):
        inner = next((f" ({f.name})" for f in sorted(path.glob("*[Rr]ec*")) if f.is_dir()), "")
        raise InputError(
            f"it holds a scanner's projections, not slices: name the reconstruction{inner}, or "
            "give --series 0 for the projections"
        )
    return None


def _stacked(slices: Sequence[Path], notes: list[str]) -> Contents:
    with blaming(slices[0]):
        first = formats.module(formats.identify(slices[0])).read(slices[0], _LAZY)
    if sum(n > 1 for a, n in zip(first.axes, first.data.shape, strict=True) if a != "c") > 2:
        raise InputError(f"{slices[0].name} is a volume, not a slice: name the files to read")
    shape, dtype = first.data.shape, first.data.dtype.newbyteorder("=")
    chunks = getattr(first.data, "chunks", shape)
    barred = first.mask is not None and first.mask.shape[first.axes.index("x")] == 1  # by rows
    spacing = {axis + 1: step for axis, step in first.spacing.items()}
    if "slice step" in first.header:
        spacing[0] = first.header["slice step"]
    return Contents(
        Planes([len(slices)], shape, dtype, _Slices(slices, shape, dtype), chunks),
        "z" + first.axes.replace("z", "?"),
        spacing,
        alpha=first.alpha,
        mask=first.mask[None] if barred else None,
        no_data=first.no_data,
        notes=notes + first.notes,
        header=first.header,
    )


def _format(file: Path) -> str | None:
    return formats.READ.get(formats.suffix(file))


def _is_dicom(file: Path) -> bool:
    return formats.sniff(file) == "dicom"


def _one_set(pictures: list[Path]) -> list[Path]:
    """The files of the first one's OME set, if its metadata speaks for the others too."""
    if formats.sniff(pictures[0]) != "tiff":
        return []
    with blaming(pictures[0]):
        members = formats.module("tiff").companions(pictures[0])
    whole = set(members) >= {f for f in pictures if ".ome." in f.name.lower()}
    return members if whole and len(members) > 1 else []


@dataclass(frozen=True, eq=False)
class _Slices:
    files: Sequence[Path]
    shape: tuple[int, ...]
    dtype: np.dtype

    def __call__(self, number: int, box: Box) -> np.ndarray:
        with blaming(file := self.files[number]):
            reader = formats.module(name := formats.identify(file))
            own = reader.read_slice(file) if name == "tiff" else reader.read(file, _LAZY).data
        found, first = ([n for n in shape if n > 1] for shape in (own.shape, self.shape))
        if (found, own.dtype.newbyteorder("=")) != (first, self.dtype):
            raise InputError(
                f"{file.name} is {own.shape} {own.dtype}, but {self.files[0].name} "
                f"is {self.shape} {self.dtype}: keep only one stack's slices in the folder"
            )
        with blaming(file):
            return own[moved(box, self.shape, own.shape, slice(0, 1, 1))].reshape(extent(box))


def _stacks(pictures: list[Path]) -> list[Stack]:
    """Files whose names differ only in a slice number, for each such family."""
    families = defaultdict(list)
    for file in pictures:
        parts = _NUMBER.split(formats.stem(file).lower())
        families[_format(file), *parts[::2]].append(([int(n) for n in parts[1::2]], file))
    stacks = []
    for family in families.values():
        numbers = np.array([row for row, _ in family], object)
        if not numbers.size:
            continue
        # The slice number is the one with the most values. The rest tell stacks apart, unless
        # each file has its own, as with a time stamp.
        variety = [len(set(column)) for column in numbers.T]
        spread = [max(column) - min(column) for column in numbers.T]
        field = max(range(len(variety)), key=lambda i: (variety[i], -spread[i], i))
        members = defaultdict(list)
        for row, file in family:
            rest = () if variety[field] == len(family) else (*row[:field], *row[field + 1 :])
            members[rest].append((row[field], file))
        stacks += [_stack(sorted(group)) for _, group in sorted(members.items()) if len(group) > 1]
    if not stacks:
        raise InputError("its pictures are not numbered alike: name them as s1, s2..., or give one")
    return stacks


def _stack(numbered: list[tuple[int, Path]]) -> Stack:
    numbers, files = np.array([n for n, _ in numbered], float), [file for _, file in numbered]
    gaps = np.diff(numbers)
    step = max(gaps.min(), 1) if len(gaps) > 1 else 1
    at = int(np.argmax(gaps != step))
    kind = "a gap" if gaps[at] else "a number twice"
    fault = f"the slice numbering has {kind}, between {files[at].name} and {files[at + 1].name}"
    return Stack(f"{files[0].name} to {files[-1].name}", files, numbers, step, fault)
