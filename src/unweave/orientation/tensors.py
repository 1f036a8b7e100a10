"""Symmetric tensors of order 2 and 3, as formulas of one voxel.

A tensor is its diagonal and then the rest: (00, 11, 01), or (00, 11, 22, 01, 02, 12). A name that
ends in a number is for that order. Eigenvalues are given in falling order.
"""

from typing import Any

from .._core.arrays import namespace
from .._ops import fastmath
from .._ops.pointwise import Values, clip, compiled_as, dot, formula, real, sqrt, where

TINY = 1e-30
PAIRS = {2: [(0, 0), (1, 1), (0, 1)], 3: [(0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2)]}
# cos(⅔ arccos s) for s from √½ to 1, by powers of s from the highest
_TRISECT = -0.003894220, 0.025078944, -0.093052273, 0.570887835, 0.500979702


@compiled_as(lambda x: fastmath.log2(x))
def log2(x: Any) -> Any:
    return namespace(x).log2(x)


@compiled_as(lambda x: fastmath.exp2(x))
def exp2(x: Any) -> Any:
    return 2.0**x


@formula
def power(x: Any, exponent: float) -> Any:
    return exp2(clip(exponent * log2(x + real(TINY)), -100, 100))


@formula
def outer2(u: Values, v: Values, w: Values) -> Values:
    """The symmetric part of u ⊗ v, times the one component of `w`."""
    a, b = u[0] * w[0], u[1] * w[0]
    return a * v[0], b * v[1], real(0.5) * (a * v[1] + b * v[0])


@formula
def outer3(u: Values, v: Values, w: Values) -> Values:
    a, b, c, half = u[0] * w[0], u[1] * w[0], u[2] * w[0], real(0.5)
    mixed = a * v[1] + b * v[0], a * v[2] + c * v[0], b * v[2] + c * v[1]
    return a * v[0], b * v[1], c * v[2], half * mixed[0], half * mixed[1], half * mixed[2]


@formula
def trace(t: Values) -> Any:
    """Of either order, and never 0."""
    return (t[0] + t[1] if len(t) == 3 else t[0] + t[1] + t[2]) + real(TINY)


@formula
def scaled3(t: Values, factor: Any, shift: Any) -> Values:
    """``factor · t + shift · I``."""
    a, b, c, d, e, f = t
    diagonal = a * factor + shift, b * factor + shift, c * factor + shift
    return diagonal[0], diagonal[1], diagonal[2], d * factor, e * factor, f * factor


@formula
def adjugate3(t: Values) -> Values:
    a, b, c, d, e, f = t
    return b * c - f * f, a * c - e * e, a * b - d * d, e * f - c * d, d * f - b * e, d * e - a * f


@formula
def determinant3(t: Values) -> Any:
    cofactors = adjugate3(t)
    return t[0] * cofactors[0] + t[3] * cofactors[3] + t[4] * cofactors[4]


@formula
def times3(t: Values, v: Values) -> Values:
    a, b, c, d, e, f = t
    return dot((a, d, e), v), dot((d, b, f), v), dot((e, f, c), v)


@formula
def squared3(t: Values) -> Values:
    a, b, c, d, e, f = t
    first, second = times3(t, (a, d, e)), times3(t, (d, b, f))
    return first[0], second[1], e * e + f * f + c * c, first[1], first[2], second[2]


@formula
def halved(cosine: Any, sine: Any) -> Values:
    """The unit vector at half the angle of any vector, and that vector's length."""
    length = sqrt(cosine * cosine + sine * sine)
    large, forward = abs(cosine) + length + real(1e-15), cosine >= 0
    scale = real(1) / sqrt(large * large + sine * sine)
    return where(forward, large, sine) * scale, where(forward, sine, large) * scale, length


@formula
def eigen2(t: Values) -> tuple[Values, Values, Values]:
    """The eigenvalues over their sum, and the first and last eigenvectors."""
    scale, half = real(1) / trace(t), real(0.5)
    y, x, gap = halved((t[0] - t[1]) * scale, real(2) * t[2] * scale)
    return (half + half * gap, half - half * gap), (y, x), (-x, y)


@formula
def eigen3(t: Values) -> tuple[Values, Values, Values]:
    """The same. The eigenvalue that stands apart comes from the cubic, the others from its plane.

    So the vectors are orthonormal even where two eigenvalues are equal, as in any fibre or sheet.
    """
    third = real(1 / 3)
    scale = real(1) / trace(t)
    t = scaled3(t, scale, -third * scale * (t[0] + t[1] + t[2]))
    even = dot(t, t) < real(1e-10)  # any three axes will do
    t = _chosen(even, (real(1e-5), real(0), real(-1e-5)), t[:3]) + t[3:]
    size = sqrt((dot(t, t) + dot(t[3:], t[3:])) * real(1 / 6))
    t = scaled3(t, real(1) / size, real(0))
    skew = determinant3(t)
    sheet = skew >= 0
    t = scaled3(t, where(sheet, size, -size) / size, real(0))
    s = sqrt(real(0.5) + real(0.25) * abs(skew))
    root = s * real(_TRISECT[0]) + real(_TRISECT[1])
    for k in range(2, len(_TRISECT)):
        root = root * s + real(_TRISECT[k])
    apart = _null_vector(scaled3(t, real(1), real(-2) * root))
    u, v = _across(apart)
    tu = times3(t, u)
    p, q, gap = halved(dot(tu, u) - dot(times3(t, v), v), real(2) * dot(tu, v))
    far = p * v[0] - q * u[0], p * v[1] - q * u[1], p * v[2] - q * u[2]
    one, middle, other = real(2) * root, real(0.5) * gap - root, real(-0.5) * gap - root
    values = _chosen(sheet, (one, middle, other), (-other, -middle, -one))
    shares = third + size * values[0], third + size * values[1], third + size * values[2]
    return shares, _chosen(sheet, apart, far), _chosen(sheet, far, apart)


@formula
def _chosen(condition: Any, u: Values, v: Values) -> Values:
    return where(condition, u[0], v[0]), where(condition, u[1], v[1]), where(condition, u[2], v[2])


@formula
def _null_vector(t: Values) -> Values:
    """Of a tensor of rank 2: the longest column of its adjugate, as a unit vector."""
    a, b, c, d, e, f = adjugate3(t)
    v = _chosen((a >= b) & (a >= c), (a, d, e), _chosen(b >= c, (d, b, f), (e, f, c)))
    scale = real(1) / sqrt(dot(v, v))
    return v[0] * scale, v[1] * scale, v[2] * scale


@formula
def _across(n: Values) -> tuple[Values, Values]:
    """Two unit vectors at right angles to `n` and to each other: two rows of a reflection."""
    a, b, c = _chosen(n[2] >= 0, n, (-n[0], -n[1], -n[2]))
    k = real(-1) / (real(1) + c)
    return (real(1) + a * a * k, a * b * k, -a), (a * b * k, real(1) + b * b * k, -b)
