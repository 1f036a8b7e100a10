"""NIfTI-1 and NIfTI-2. The file's axes i, j, k are the image's x, y, z."""

import itertools
import zlib
from io import BytesIO
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from .._core import placement, units
from ..image import Image
from . import _frame
from ._contents import DEFLATE_RATIO, Contents, Request, check_held, check_memory
from ._exact import exactly
from ._flat import Gzipped, Mapped, slabs
from ._values import scaled

_FLIP = np.array([-1.0, -1.0, 1.0])  # NIfTI's world runs to the right and the front
_UNIT_NAMES = {"m": "meter", "mm": "mm", "um": "micron"}
_UNIT_CODES = {1: "m", 2: "mm", 3: "um"}


def read(path: Path, request: Request) -> Contents:
    file: Any = nibabel.load(path, mmap=False)
    header, proxy = file.header, file.dataobj
    holder = Path(file.file_map["image"].filename)
    size = holder.stat().st_size
    packed = holder.suffix.lower() == ".gz"
    check_held(proxy.shape, proxy.dtype, size * DEFLATE_RATIO if packed else size - proxy.offset)

    axes = "xyztc??"[: len(proxy.shape)][::-1]
    data: Any
    if proxy.dtype.names:
        check_memory(proxy.shape, proxy.dtype)
        data = structured_to_unstructured(proxy.get_unscaled().T)
    else:
        data = (Gzipped if packed else Mapped)(holder, proxy.dtype, proxy.offset, proxy.shape[::-1])
        data = scaled(data, float(proxy.slope), float(proxy.inter))

    unit = _UNIT_CODES.get(int(header["xyzt_units"]) % 8) if "xyzt_units" in header else "mm"
    codes = [int(header[key]) if key in header else 0 for key in ("sform_code", "qform_code")]
    spatial = {axes.index(letter): i for i, letter in enumerate("xyz") if letter in axes}
    contents = Contents(data, axes + "c" * bool(proxy.dtype.names))
    contents.alpha = len(proxy.dtype.names or ()) == 4
    if any(codes):
        steps = {axis: file.affine[:3, i] * _FLIP for axis, i in spatial.items()}
        vars(contents).update(_frame.split(steps, unit), origin=file.affine[:3, 3] * _FLIP)
        contents.header = {"codes": codes, "affine": file.affine, "qform": header.get_qform()}
    elif unit or any(header["pixdim"][i + 1] != 1 for i in spatial.values()):
        contents.spacing = {axis: (header["pixdim"][i + 1], unit) for axis, i in spatial.items()}
    return contents


def companions(path: Path) -> list[Path]:
    """The header and the values of a pair, and the transform that SPM keeps beside an old one."""
    files = nibabel.Spm2AnalyzeImage.filespec_to_file_map(path).values()
    return [Path(str(file.filename)) for file in files if Path(str(file.filename)).exists()]


def write(path: Path, image: Image, suffix: str) -> None:
    values = exactly(image.data, "u1 i2 u2 i4 u4 i1 f4 f8 i8 u8", "NIfTI")
    shape = image.spatial_shape[::-1]
    if len(shape) == 2 and (_frame.thickness(image) or image.channel_axis):
        shape += (1,)
    if image.channel_axis is not None:  # channels are the fifth axis: the fourth is time
        values, shape = np.moveaxis(values, -1, 0), (*shape, 1, values.shape[-1])

    unit = image.unit
    if unit not in _UNIT_NAMES:
        unit = ("um" if units.factor(unit, "mm") < 1 else "mm") if units.is_length(unit) else None
    affine = np.eye(4)
    affine[:3] = np.column_stack([*_frame.xyz_steps(image), placement.origin(image)])
    affine[:3] *= _FLIP[:, None] * units.factor(image.unit, unit)

    kind = nibabel.Nifti1Image if max(shape) < 1 << 15 else nibabel.Nifti2Image
    file = kind(np.broadcast_to(np.zeros((), values.dtype), shape), None, dtype=values.dtype)
    file.header.set_xyzt_units(_UNIT_NAMES.get(unit or ""))
    if image.channel_axis is not None:
        file.header.set_intent("vector")
    earlier = image.source.header if image.source and image.source.format == "nifti" else {}
    if "affine" in earlier and np.allclose(earlier["affine"], affine, rtol=1e-9, atol=1e-12):
        # Programs differ in which of the two transforms they trust, so both stay as they were.
        file.set_qform(earlier["qform"], earlier["codes"][1])
        file.set_sform(affine, earlier["codes"][0])
    else:
        code = 0 if image.orientation is None and image.origin is None else 1
        file.set_qform(affine, code)
        file.set_sform(affine, code)
    file.update_header()
    file.header.set_slope_inter(1, 0)
    file.header.write_to(header := BytesIO())
    start = memoryview(header.getvalue().ljust(file.header.get_data_offset(), b"\0"))
    parts = itertools.chain([start], (slab.data.cast("B") for slab in slabs(values, "Writing")))
    with path.open("wb") as target:
        if suffix == ".nii":
            target.writelines(parts)
        else:  # after a full disk, a GzipFile prints a traceback of its own when it is collected
            packer = zlib.compressobj(1, wbits=16 + zlib.MAX_WBITS)
            target.writelines(map(packer.compress, parts))
            target.write(packer.flush())
