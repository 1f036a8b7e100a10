"""A map's values as 16-bit codes, and codes as compressed text. ``store.js`` undoes both."""

import base64
import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

_TOP = 65535
_CLIPPED = 0.5  # percent of the values, at each end of a range
_SAMPLE = 100_000  # values from which a range is judged


class Spread(NamedTuple):
    """The ends of a map's values, and of all but the rarest of them."""

    least: float
    low: float
    high: float
    most: float

    @staticmethod
    def of(stacks: Sequence[np.ndarray]) -> Spread:
        share = _SAMPLE / sum(stack.size for stack in stacks)
        random, sample, ends = np.random.default_rng(0), [], []
        for frame in (frame for stack in stacks for frame in stack):
            if (values := frame[np.isfinite(frame)]).size:
                count = math.ceil(share * values.size)
                sample.append(values if share >= 1 else random.choice(values, count))
                ends += [float(values.min()), float(values.max())]
        if not ends:
            return Spread(0.0, 0.0, 0.0, 0.0)
        low, high = np.percentile(np.concatenate(sample, dtype=float), [_CLIPPED, 100 - _CLIPPED])
        low, high = (low, high) if low < high else (min(ends), max(ends))
        return Spread(min(ends), float(low), float(high), max(ends))

    @property
    def reach(self) -> float:
        """How far all but the rarest values are from 0."""
        return max(abs(self.low), abs(self.high))


@dataclass(frozen=True)
class Coding:
    """A code stands for ``(base + code) * step``, or for what lies beyond if it is 1 or 65535.

    The code 0 is for what is masked.
    """

    base: float
    step: float
    exact: bool
    """Whether no voxel's value is rounded."""

    @staticmethod
    def of(spread: Spread, span: float, levels: int, finest: float = 0.0) -> Coding:
        """With a round step, of which `span` has no more than `levels`.

        For a map of integers, `finest` is the least step that is worth keeping, up to 1.
        """
        size = spread.reach
        step = round_up(max((span or size or 1) / levels, size * 1e-14, finest, 1e-300))
        least, low, high, most = np.rint(np.clip(spread, -1e15 * step, 1e15 * step) / step).tolist()
        first = least - max(_TOP - 3 - (most - least), 0) // 2
        first = min(max(first, min(most, 2 * high - low) - _TOP + 3), low)
        return Coding(first - 2, step, finest > 0 and step <= 1)

    def codes(self, values: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            codes = np.divide(values, self.step, dtype=float)
        np.rint(codes, out=codes)
        codes -= self.base
        codes.clip(1, _TOP, out=codes)
        codes[np.isnan(codes)] = 0
        return codes.astype(np.uint16)

    def values(self, codes: np.ndarray) -> np.ndarray:
        return np.where(codes, (codes + self.base) * self.step, np.nan)


def round_up(value: float) -> float:
    """The least of 1, 2 or 5 times a power of ten that is no less than `value`."""
    power = math.floor(math.log10(value))
    return next(n for k in (1, 2, 5, 10) if (n := float(f"{k}e{power}")) >= value * (1 - 1e-9))


def packed(codes: np.ndarray) -> str:
    """Codes with channels last, as ``lag,lag:base64``.

    They are taken a channel at a time, and each has those a `lag` before it subtracted, as in PNG's
    filters. With 128 added, the low bytes and then the high bytes are deflated.
    """
    flat, row = np.moveaxis(codes, -1, 0).ravel(), codes.shape[-2]
    along = _less_earlier(flat, 1)
    options = {
        "1": along,
        f"{row}": _less_earlier(flat, row),
        f"1,{row}": _less_earlier(along, row),
    }
    lags = min(options, key=lambda lags: _entropy(options[lags]))
    halves = (options[lags] + np.uint16(128)).astype("<u2").view(np.uint8).reshape(-1, 2).T
    deflate = zlib.compressobj(strategy=zlib.Z_RLE, memLevel=9)
    return (
        f"{lags}:{base64.b64encode(deflate.compress(halves.tobytes()) + deflate.flush()).decode()}"
    )


def _less_earlier(codes: np.ndarray, lag: int) -> np.ndarray:
    differences = codes.copy()
    differences[lag:] -= codes[:-lag]
    return differences


def _entropy(codes: np.ndarray) -> float:
    """In bits a code, as far as a sample shows."""
    sample = codes[:: codes.size // 10_007 | 1].view(np.int16).clip(-2048, 2048)
    shares = np.bincount(sample + 2048) / sample.size
    return float(-(shares[shares > 0] * np.log2(shares[shares > 0])).sum())
