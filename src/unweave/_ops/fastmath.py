"""Elementary functions in float32 as plain arithmetic, so that the loops around them vectorise."""

import numpy as np

from .._core.jit import kernel

F = np.float32
U = np.uintp  # an index that cannot be negative, which spares a check and lets a loop vectorise


@kernel
def log2(x: np.float32) -> np.float32:
    """log₂ of a positive number, to 1e-5."""
    bits = F(x).view(np.int32)
    exponent = np.int32(np.int32(bits - np.int32(0x3F3504F3)) >> np.int32(23))  # about √½
    t = np.int32(bits - np.int32(exponent << np.int32(23))).view(F) - F(1)
    return F(exponent) + t * (
        F(1.4427004)
        + t
        * (
            F(-0.72119575)
            + t * (F(0.47992557) + t * (F(-0.36692577) + t * (F(0.31689819) + t * F(-0.20228926))))
        )
    )


@kernel
def exp2(x: np.float32) -> np.float32:
    """2 to a power from −60 to 0, to a relative 4e-6."""
    whole = np.floor(x)
    t = x - whole
    fraction = F(1.0000035) + t * (
        F(0.69297292) + t * (F(0.24160436) + t * (F(0.051744998) + t * F(0.013670309)))
    )
    return fraction * np.int32(np.int32(np.int32(whole) + np.int32(127)) << np.int32(23)).view(F)


@kernel
def acos(x: np.float32) -> np.float32:
    """The arc cosine, to 1e-5."""
    t = min(abs(x), F(1))
    angle = np.sqrt(F(1) - t) * (
        F(1.5707855)
        + t * (F(-0.21405063) + t * (F(0.084303827) + t * (F(-0.035183264) + t * F(0.0083645495))))
    )
    return angle if x >= 0 else F(np.pi) - angle
