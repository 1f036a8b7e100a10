"""The outline of a specimen that lies in air, or in a tube.

An outline is a signed distance at the nodes of an overview, which is positive within the specimen.
"""

import numpy as np
from scipy import ndimage
from skimage.filters import threshold_otsu

from .._ops.order import median, quantile
from .._ops.smooth import masked_gaussian
from ..spectral.loggabor import norm
from . import thresholds as t
from .overview import Overview


def outline(overview: Overview) -> np.ndarray | None:
    """None if the specimen fills the scan, or if what stands out is an object, and no material."""
    grey, spacing = overview.grey, overview.spacing
    known = np.isfinite(grey)
    if sorted(grey.shape)[-2] < 24 or known.sum() < 500:
        return None
    radii = norm(np.ix_(*(np.linspace(-1, 1, n) for n in grey.shape)))
    outermost = known & (radii >= quantile(radii[known], 1 - t.OUTERMOST))
    cut = _otsu(grey[known])
    blank = (overview.spreads < 1e-3) & (grey <= grey[known].min() + 1e-3)
    least = t.LEAST_AIR * np.count_nonzero(known)
    if np.count_nonzero(blank) > least:
        blank = _reached(blank, ndimage.binary_dilation(~known))
    if np.count_nonzero(blank) > least:
        # Air that was clipped, of which most has been masked as padding.
        outermost, cut = blank, (median(grey[blank]) + median(grey[known])) / 2
    if not _is_air(overview, outermost, known, cut):
        return None
    for level in (cut, _otsu(grey[grey <= cut])):
        bore = _bore(grey, known, outermost, level, spacing)
        if bore is not None:
            known &= bore > 0
            outermost = known & (bore <= quantile(bore[known], t.OUTERMOST))
            cut = _otsu(grey[known])
            loose = _is_air(overview, outermost, known, cut)
            body = _body(overview, known, outermost, cut) if loose else None
            return bore if body is None else np.minimum(body, bore)
    return _body(overview, known, outermost, cut)


def _otsu(values: np.ndarray) -> float:
    """The level between air and solid. Bright inclusions have no say."""
    return float(threshold_otsu(np.minimum(values, quantile(values, 0.95))))


def _is_air(overview: Overview, nodes: np.ndarray, known: np.ndarray, cut: float) -> bool:
    """Whether those `nodes` are dark, even, and no rougher than what is solid."""
    grey, spreads = overview.grey, overview.spreads
    solid = known & (grey > cut)
    if not solid.any():
        return False
    low, middle, high = quantile(grey[nodes], [0.15, 0.5, 0.85])
    contrast = median(grey[solid]) - middle
    return bool(
        high <= cut
        and high - low < t.UNEVEN_AIR * contrast
        and median(spreads[nodes]) <= t.ROUGH_AIR * median(spreads[solid]) + 0.01 * contrast
    )


def _reached(free: np.ndarray, start: np.ndarray) -> np.ndarray:
    """The parts of `free` that hold some of `start`."""
    parts, count = ndimage.label(free)
    hits = np.bincount(parts[start & free], minlength=count + 1)
    return (hits > 0.01 * hits.sum())[parts]


def _is_round(depth: np.ndarray, spacing: np.ndarray) -> bool:
    """Whether a body with this `depth` under its surface has a section that is a disc."""
    deepest, radius = np.unravel_index(depth.argmax(), depth.shape), depth.max()
    sections = [(depth > 0, spacing)]
    if depth.ndim == 3:
        sections = [(depth.take(i, a) > 0, np.delete(spacing, a)) for a, i in enumerate(deepest)]
    return any(
        t.ROUND * section.sum() * steps.prod() < np.pi * radius**2
        and np.abs(np.ptp(section.nonzero(), axis=1) * steps / radius - 2).max() < 0.4
        for section, steps in sections
    )


def _bore(
    grey: np.ndarray, known: np.ndarray, outermost: np.ndarray, level: float, spacing: np.ndarray
) -> np.ndarray | None:
    """The outline of what a tube holds: a round wall of one thickness, with a gap inside it."""
    solid = known & (grey > level)
    outside = _reached(~solid, outermost) | ~known
    if not outside.any() or outside.mean() > 0.97:
        return None
    depth, step = ndimage.distance_transform_edt(~outside, spacing), spacing.min()
    if not _is_round(depth, spacing):
        return None
    shells = np.rint(depth / step).astype(int).ravel()
    shares = np.bincount(shells, solid.ravel()) / np.maximum(np.bincount(shells), 1)
    whole = 2 + int(np.argmax(np.append(shares[2:], 0) < t.WALL))
    play = 2 + len(shares) // 40  # a bore is not quite concentric
    gap = shares[whole : whole + play + 1]
    if whole < 4 or not len(gap) or gap.min() > t.GAP:
        return None
    bore = depth - step * (whole + np.argmax(gap <= gap.min() + 0.1)) - 2  # clear of the fringe
    return bore if (bore > 0).sum() > 500 and solid[bore > 0].mean() > 0.02 else None


def _body(
    overview: Overview, known: np.ndarray, outermost: np.ndarray, cut: float
) -> np.ndarray | None:
    """The closing of what is solid by a large ball, so that open pores stay within it."""
    grey, spacing = overview.grey, overview.spacing
    parts, _ = ndimage.label(known & (grey > cut))
    sizes = np.bincount(parts.ravel())[1:]
    solid = np.append(False, sizes > min(0.001 * sizes.sum(), sizes.max() - 1))[parts]
    extents = [np.ptp(along) * step for along, step in zip(solid.nonzero(), spacing, strict=True)]
    radius = t.BALL * sorted(extents)[-2]
    pads = [_margins(solid, axis, int(radius / step) + 2) for axis, step in enumerate(spacing)]
    inner = tuple(slice(pad[0], pad[0] + n) for pad, n in zip(pads, solid.shape, strict=True))
    room = ndimage.distance_transform_edt(~np.pad(solid, pads), spacing)
    centres = _reached(room > radius, np.pad(outermost | ~known, pads, constant_values=True))
    if not centres.any():
        return None
    depth = (ndimage.distance_transform_edt(~centres, spacing) - radius)[inner]
    parts, count = ndimage.label(depth > 0)
    if not count:
        return None
    body = parts == 1 + np.bincount(parts.ravel())[1:].argmax()
    depth, room = np.where(body, depth, np.minimum(depth, -0.5 * spacing.min())), room[inner]

    surrounded = body[outermost].mean() < 0.1 and (known & ~body).sum() > t.LEAST_AIR * known.sum()
    if not surrounded or solid[body].sum() < 0.95 * solid.sum() or body.mean() < t.LEAST_SPECIMEN:
        return None
    skin = body & (depth < radius / 4)
    if solid[skin].mean() < t.SURFACE * solid[body].mean():
        return None  # it thins out by degrees, as under a gradient of porosity
    one_body = sizes.max() > t.ONE_PIECE * solid.sum() and depth.max() > t.THINNEST
    compact = one_body or _is_round(depth, spacing)
    apart = room[~body].max() > t.WIDER_AIR * quantile(room[body], 0.98)
    contrast = median(grey[solid]) - median(grey[outermost])
    core = known & (depth > 5 + spacing.min())
    return depth if compact and apart and _has_parts(overview, core, contrast) else None


def _margins(solid: np.ndarray, axis: int, width: int) -> tuple[int, int]:
    """Room for the ball at both ends of an `axis`, but not where the scan cuts the specimen."""
    sections = np.moveaxis(solid, axis, 0).reshape(solid.shape[axis], -1).sum(axis=1)
    first, last = (width * bool(sections[end] < 0.5 * sections.max()) for end in (0, -1))
    return first, last


def _has_parts(overview: Overview, core: np.ndarray, contrast: float) -> bool:
    """Whether it is a material, with many pores or grains. An object on a ground is a phase."""
    if core.sum() < 100:
        return False
    grey = np.where(core, overview.grey, 0)
    ground = masked_gaussian(grey, core, 0.05 * max(grey.shape))
    spread = quantile(overview.spreads[core], 0.25)
    odd = core & (np.abs(grey - ground) > max(0.15 * contrast, 2.5 * spread))
    if odd.ndim == 3:  # pores that join up in a volume are apart in a slice of it
        sections = (np.moveaxis(odd, axis, 0) for axis in range(3))
        planes = [stack[stack.sum(axis=(1, 2)).argmax()] for stack in sections]
    else:
        planes = [odd]
    return max(ndimage.label(plane)[1] for plane in planes) >= t.FEWEST_PARTS
