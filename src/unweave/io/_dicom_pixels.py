"""The values of DICOM frames, each with its own slope and intercept."""

from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
from pydicom import Dataset, uid
from pydicom.encaps import get_frame
from pydicom.pixels import apply_color_lut, apply_modality_lut, pixel_array

from .._core.boxes import Box
from ..errors import InputError
from ._contents import DEFLATE_RATIO, check_held, check_memory
from ._lazy import blaming

# pydicom needs further packages for these, where imagecodecs is at hand.
_CODECS = {
    uid.JPEGLSLossless: "jpegls_decode",
    uid.JPEGLSNearLossless: "jpegls_decode",
    uid.JPEGLossless: "jpeg_decode",
    uid.JPEGLosslessSV1: "jpeg_decode",
    uid.JPEGExtended12Bit: "jpeg_decode",
    uid.HTJ2K: "jpeg2k_decode",
    uid.HTJ2KLossless: "jpeg2k_decode",
    uid.HTJ2KLosslessRPCL: "jpeg2k_decode",
}
_PADDED = ("Pixel", "FloatPixel", "DoubleFloatPixel")


def check_size(path: Path, file: Dataset, frames: int) -> None:
    """Refuse a header that claims more than the file or the memory can hold."""
    if "TransferSyntaxUID" not in file.file_meta:  # saved without a preamble
        file.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian
    syntax, size = file.file_meta.TransferSyntaxUID, path.stat().st_size
    shape = (frames, file.Rows, file.Columns)
    check_memory(shape[1:], np.float64)
    if syntax.is_compressed:
        check_held((frames,), np.uint64, size)  # each has a tag and a length at the least
    else:
        bits = size * 8 * (DEFLATE_RATIO if syntax.is_deflated else 1)
        check_held(shape, np.uint8, bits // file.BitsAllocated)


class Pixels:
    """Gives frames by number, all in one dtype."""

    def __init__(self, frames: Sequence[tuple[Path, Dataset, int, float, float]]) -> None:
        """Take the path, dataset, index, slope and intercept of each frame."""
        self.frames = frames
        self.first = self._stored(0)
        self.shape = self.first.shape
        rescales = np.array([frame[3:] for frame in frames])
        types = {(f[1].BitsAllocated, f[1].get("PixelRepresentation")) for f in frames}
        self.dtype: np.dtype = np.dtype(np.float64)
        if (rescales == (1, 0)).all() and len(types) == 1:
            self.dtype = self.first.dtype.newbyteorder("=")
        elif self.first.itemsize <= 2 and not (rescales % 1).any() and rescales[:, 0].max() < 128:
            self.dtype = np.dtype(np.float32)  # exact for these
        # Where the frames' padding has different values, it becomes NaN, which is one value.
        self.padding = [self._padding(number) for number in range(len(frames))]
        self.uniform = len(set(self.padding)) == 1
        self.no_data = [*filter(None, self.padding[:1])] if self.uniform else [(np.nan, np.nan)]
        if not self.uniform:
            self.dtype = np.promote_types(self.dtype, np.float32)

    def __call__(self, number: int, box: Box) -> np.ndarray:
        values = self._rescaled(number, (self._stored(number) if number else self.first)[box])
        if self.uniform or not (ends := self.padding[number]):
            return values
        return np.where((values >= ends[0]) & (values <= ends[1]), np.nan, values)

    def _padding(self, number: int) -> tuple[float, float] | None:
        """The least and the greatest value that pads a frame out to its rectangle."""
        file = self.frames[number][1]
        kind = next((k for k in _PADDED if file.get(f"{k}PaddingValue") is not None), None)
        if kind is None or self.first.ndim > 2:
            return None
        value, limit = file.get(f"{kind}PaddingValue"), file.get(f"{kind}PaddingRangeLimit")
        ends = np.array([value, value if limit is None else limit])
        if kind == "Pixel":  # whose sign is that of the pixels, whatever its own type says
            ends = ends.astype("i2" if file.PixelRepresentation else "u2")
        if "ModalityLUTSequence" in file:
            ends = apply_modality_lut(ends, file)
        low, high = sorted(self._rescaled(number, ends).tolist())
        return None if np.isnan(low) else (low, high)

    def _rescaled(self, number: int, values: np.ndarray) -> np.ndarray:
        slope, intercept = self.frames[number][3:]
        if (slope, intercept) == (1, 0):
            return values
        values = np.multiply(values, slope, dtype=self.dtype)
        values += intercept
        return values

    def _stored(self, number: int) -> np.ndarray:
        path, file, index = self.frames[number][:3]
        with blaming(path):
            deferred = getattr(file.get_item("PixelData", keep_deferred=True), "value", 0) is None
            syntax = file.file_meta.TransferSyntaxUID
            direct = deferred and file.preamble and not syntax.is_deflated and syntax not in _CODECS
            if deferred and not direct and int(file.get("NumberOfFrames") or 1) == 1:
                file = deepcopy(file)  # the pixels that it loads are not kept
            if syntax in _CODECS:
                values = _decode(file, index, _CODECS[syntax])
            elif syntax in uid.MPEGTransferSyntaxes:
                raise InputError("it holds a video: export its frames as a TIFF stack")
            else:  # reading from the path keeps no pixels in the dataset
                values = pixel_array(path if direct else file, index=index)
            if file.get("PhotometricInterpretation") == "PALETTE COLOR":
                return apply_color_lut(values, file)
            return apply_modality_lut(values, file) if "ModalityLUTSequence" in file else values


def _decode(file: Dataset, index: int, codec: str) -> Any:
    import imagecodecs

    frames = int(file.get("NumberOfFrames") or 1)
    values = getattr(imagecodecs, codec)(get_frame(file.PixelData, index, number_of_frames=frames))
    values = values.astype(f"u{file.BitsAllocated // 8}", copy=False)
    if not file.PixelRepresentation:
        return values
    spare = file.BitsAllocated - file.BitsStored  # these codecs know no sign: restore it
    return (values << spare).view(f"i{values.itemsize}") >> spare
