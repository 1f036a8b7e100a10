"""Lossy compression by ordinal vector quantisation."""

import math
import struct
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._core.checks import number, whole
from .._core.scan import Scan
from .._core.threadpool import spans
from ..errors import InputError
from ..image import Image
from ._container import Unpacker, pack
from ._scans import scan_of
from .ordinal.quantise import Quantised, block_shape, cut, join, quantise
from .ordinal.token import Token

_MAX_STAGES = 8
_MAX_BLOCK = 64
_DAMAGE = (
    ValueError,
    TypeError,
    LookupError,
    OverflowError,
    RecursionError,
    struct.error,
    zlib.error,
)
_DTYPES: tuple[str, ...] = ("bool", "float16", "float32", "float64")
_DTYPES += tuple(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))


def compress(
    image: Any,
    n_codewords: int = 256,
    *,
    stages: int = 2,
    block: tuple[int, ...] | int | None = None,
    mask: Any | None = None,
    channel_axis: int | None = None,
) -> bytes:
    """`image` as bytes, with loss. Each block keeps its mean, and a class and a gain a stage.

    Parameters
    ----------
    n_codewords
        The classes of each stage, 1 to 256. A small image gets at most one for 16 blocks.
    stages
        1 to 8. Each codes what those before it left: more give a larger and truer file.
    block
        The shape of a block, of 2 to 64 voxels. By default it has 16: 4 × 4, or 2 × 2 × 4.
    mask
        Only what is inside is kept, along with the mask itself.

    Returns
    -------
    packed : bytes
        For `decompress`, with a format version and a checksum.

    References
    ----------
    .. [1] Y. Ozturk and H. Abut, A Novel Similarity Measure for Compression and Classification.

    Examples
    --------
    >>> packed = unweave.soar.compress(data.brick())
    """
    scan = scan_of(image, mask, channel_axis)
    n_codewords = whole(n_codewords, "n_codewords", 1, 256)
    stages = whole(stages, "stages", 1, _MAX_STAGES)
    block = _checked_block(block_shape(scan.shape) if block is None else block, scan.ndim)
    low, high = _range(scan)
    if not math.isfinite(high - low):
        raise InputError("the image's range is too wide for float64: scale it down")
    span = high - low or 1.0
    means, rest = _centred(scan, block, low, span)
    finest = max(2**-24, 0.0 if scan.data.dtype.kind == "f" else min(1 / span, 2**-6))
    coded = quantise(means, rest, Token(np.ones(block)), n_codewords, stages, finest)
    header = {
        "shape": scan.data.shape,
        "dtype": scan.data.dtype.name if scan.data.dtype.name in _DTYPES else "float64",
        "range": [low, high],
        "block": block,
        "codewords": coded.templates.shape[:2],
        "step": coded.step,
        "masked": scan.mask is not None,
        **_geometry(image, scan),
    }
    return pack(header, (plane.tobytes() for plane in _planes(coded, scan.mask)))


def decompress(packed: bytes) -> np.ndarray:
    """The array that `compress` was given, nearly.

    Returns
    -------
    array : ndarray
        In its shape and dtype. Outside its mask it is NaN, or 0 if it holds integers.

    Examples
    --------
    >>> restored = unweave.soar.decompress(unweave.soar.compress(data.brick()))
    """
    return decompress_image(packed).data


def decompress_image(packed: bytes) -> Image:
    """What `compress` was given, nearly.

    Returns
    -------
    image : Image
        The array of `decompress`, with its geometry and mask.

    Examples
    --------
    >>> image = unweave.soar.decompress_image(unweave.soar.compress(data.brick()))
    """
    if not isinstance(packed, bytes | bytearray | memoryview):
        raise InputError("decompress takes bytes: read a file with Path(name).read_bytes()")
    try:
        return _image(Unpacker(bytes(packed)))
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(
            "the compressed image is cut off or altered: copy it again, or compress it anew"
        ) from error


def _geometry(image: Any, scan: Scan) -> dict[str, Any]:
    """What is known of how the image lies. The rest is left out of the header."""
    known = {
        "channel_axis": scan.channel_axis,
        "spacing": scan.spacing if scan.calibrated else None,
        "unit": scan.unit,
        "origin": image.origin if isinstance(image, Image) else None,
        "orientation": image.orientation if isinstance(image, Image) else None,
    }
    return {name: np.array(value).tolist() for name, value in known.items() if value is not None}


def _placed(data: np.ndarray, mask: np.ndarray | None, header: dict[str, Any]) -> Image:
    """Undo `_geometry`, for `data` with its channels first."""
    ndim, axis, unit = data.ndim - 1, header.get("channel_axis"), header.get("unit")
    spacing, origin, rows = (
        np.array(header[name], float).reshape(shape).tolist() if name in header else None
        for name, shape in (("spacing", ndim), ("origin", -1), ("orientation", (ndim, -1)))
    )
    return Image(
        data.squeeze(0) if axis is None else np.ascontiguousarray(np.moveaxis(data, 0, axis)),
        spacing=tuple(spacing) if spacing else None,
        unit=None if unit is None else str(unit),
        channel_axis=axis,
        mask=mask,
        origin=tuple(origin) if origin else None,
        orientation=tuple(map(tuple, rows)) if rows else None,
    )


def _checked_block(block: Any, ndim: int) -> tuple[int, ...]:
    sides = tuple(
        whole(n, "a block's side", 1, _MAX_BLOCK) for n in np.array(block, object).ravel()
    )
    sides = sides * ndim if len(sides) == 1 else sides
    if len(sides) != ndim or not 2 <= math.prod(sides) <= _MAX_BLOCK:
        raise InputError(f"block must have {ndim} sides and 2 to {_MAX_BLOCK} voxels, not {sides}")
    return sides


def _range(scan: Scan) -> tuple[float, float]:
    known = scan.data if scan.mask is None else scan.data[:, scan.mask]
    return float(known.min()), float(known.max())


def _centred(
    scan: Scan, block: tuple[int, ...], low: float, span: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each block's mean, on a scale of 0 to 1, and a column of what is left of its voxels.

    What is outside is replaced by the mean of the block's inside.
    """
    rows = np.concatenate([cut(channel, block) for channel in scan.data])
    mask = None if scan.mask is None else cut(scan.mask, block)
    means, rest = np.empty(len(rows)), np.empty(rows.shape[::-1], np.float32)
    for run in spans(len(rows), 2**13):
        values = (rows[run].astype(float) - low) / span
        if mask is not None:
            known = mask.take(np.arange(run.start, run.stop), axis=0, mode="wrap")
            mean = np.where(known, values, 0).sum(axis=1) / np.maximum(known.sum(axis=1), 1)
            values = np.where(known, values, mean[:, None])
        means[run] = values.mean(axis=1)
        rest[:, run] = (values - means[run, None]).T
    return means, rest


def _planes(coded: Quantised, mask: np.ndarray | None) -> Iterator[np.ndarray]:
    yield coded.templates
    yield coded.labels
    # Whole numbers are folded to be positive (0, -1, 1, ...), and each of their bytes is a plane.
    for numbers in (np.diff(coded.means, prepend=0), *coded.gains):
        folded = (2 * np.abs(numbers) - (numbers < 0)).astype("<u4")
        yield from folded.view(np.uint8).reshape(-1, 4).T
    if mask is not None:
        yield np.packbits(mask)


def _image(source: Unpacker) -> Image:
    header = source.header
    n_channels, *sides = (whole(n, "the stored shape", 1, 2**40) for n in header["shape"])
    shape, (stages, n_codewords) = tuple(sides), header["codewords"]
    block = _checked_block(header["block"], whole(len(shape), "the stored ndim", 2, 3))
    count = n_channels * math.prod(-(-n // width) for n, width in zip(shape, block, strict=True))
    stages = whole(stages, "the stored stages", 1, _MAX_STAGES)
    n_codewords = whole(n_codewords, "the stored codewords", 1, 256)
    dtype = np.dtype(_DTYPES[_DTYPES.index(header["dtype"])])

    def plane(*sizes: int) -> np.ndarray:
        return np.frombuffer(source.plane(math.prod(sizes)), np.uint8).reshape(sizes)

    def numbers() -> np.ndarray:
        folded = np.stack([plane(count) for _ in range(4)], axis=1).view("<i4")[:, 0]
        return (folded >> 1) ^ -(folded & 1)

    templates = plane(stages, n_codewords, math.prod(block)).view(np.int8)
    labels, means = plane(stages, count), np.cumsum(numbers())
    gains = np.stack([numbers() for _ in range(stages)])
    mask = None
    if header["masked"]:
        size = math.prod(shape)
        mask = np.unpackbits(plane(-(-size // 8)), count=size).view(bool).reshape(shape)
    source.finish()
    coded = Quantised(
        number(header["step"], "the stored step", 0, 1), means, gains, labels, templates
    )
    low, high = map(float, header["range"])
    rows = np.empty((count, math.prod(block)), dtype)
    for run in spans(count, 2**13):
        rows[run] = _in_range(coded.blocks(run), low, high, dtype=dtype)
    data = np.stack([join(each, shape, block) for each in np.split(rows, n_channels)])
    if mask is not None:
        data[:, ~mask] = np.nan if dtype.kind == "f" else 0
    return _placed(data, mask, header)


def _in_range(values: np.ndarray, low: float, high: float, *, dtype: np.dtype) -> np.ndarray:
    if not math.isfinite(high - low):
        raise ValueError("the range is not finite")
    values = values.clip(0, 1) * (high - low) + low
    if dtype.kind in "iu":  # the largest 64-bit integers round up to a float beyond their type
        values = values.clip(None, np.nextafter(float(np.iinfo(dtype).max), 0))
    return (values if dtype.kind == "f" else np.rint(values)).astype(dtype)
