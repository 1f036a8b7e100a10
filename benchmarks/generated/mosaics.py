"""Generated mosaics of textures that are as uneven as photographed ones, with their labels."""

import numpy as np
from scipy import ndimage

from .solids import (
    SOLIDS,
    Generator,
    Shape,
    assemble,
    blobs,
    filtered_noise,
    layout,
    log_uniform,
    standardised,
    swell,
    tiles,
    turned,
)


def _stretch(rng: Generator) -> tuple[float, float, float]:
    return (1 if rng.random() < 0.5 else log_uniform(rng, 1, 12), 1, 1)


def _rough(shape: Shape, rng: Generator, size: float) -> np.ndarray:
    """Fractal relief, as of rock or bark."""
    slope = rng.uniform(0.4, 1.0) * len(shape) / 2
    field = filtered_noise(
        shape, rng, lambda f: (f * f + (2 * size) ** -2) ** -slope, _stretch(rng)
    )
    return np.abs(field) if rng.random() < 0.3 else field


def _spots(shape: Shape, rng: Generator, size: float) -> np.ndarray:
    field = blobs(shape, rng, size, _stretch(rng))
    field = np.abs(field) if rng.random() < 0.3 else field
    return np.tanh(log_uniform(rng, 0.3, 5) * (field - rng.uniform(0, 1.3)))


def _woven(shape: Shape, rng: Generator, size: float) -> np.ndarray:
    """A random motif on a slightly warped lattice, as of cloth, tiles or a fence."""
    axes = [np.arange(n, dtype=np.float32) for n in shape]
    motif = ndimage.gaussian_filter(
        rng.normal(size=(32,) * len(shape)), rng.uniform(1.5, 6, len(shape)), mode="wrap"
    )
    motif = np.tanh(log_uniform(rng, 0.5, 5) * (standardised(motif) - rng.uniform(0, 1)))
    warp = log_uniform(rng, 0.01, 0.3)
    places = [
        axis / (size * rng.uniform(0.8, 1.6)) + warp * swell(shape, rng, 8 * size)
        for axis in (np.ix_(*axes) if rng.random() < 0.6 else turned(axes, rng))
    ]
    return motif[tuple(np.floor(32 * place).astype(int) % 32 for place in places)]


def _heap(shape: Shape, rng: Generator, size: float) -> np.ndarray:
    """Shaded things that hide one another, as do leaves, pebbles or straws."""
    ndim, image = len(shape), np.zeros(shape, np.float32)
    size = max(size, 7)
    length, power = log_uniform(rng, 1, 6), rng.choice([2, 2, 6])
    aligned, shading = rng.random() < 0.4, rng.uniform(0, 1.5)
    frame = np.linalg.qr(rng.normal(size=(ndim, ndim)))[0]
    count = rng.uniform(0.5, 4) * np.prod(shape) / size**ndim
    for centre in rng.uniform(0, shape, (int(min(count, 1500)) + 1, ndim)):
        radii = size / 2 * rng.uniform(0.5, 1.3) * length ** (np.eye(ndim)[0] - 0.5)
        box = tuple(slice(max(0, int(c - radii[0])), int(c + radii[0]) + 1) for c in centre)
        if not aligned:
            frame = np.linalg.qr(rng.normal(size=(ndim, ndim)))[0]
        part = image[box]
        start = [s.start for s in box] - centre
        local = (frame / radii[:, None]) @ (np.indices(part.shape).reshape(ndim, -1).T + start).T
        depth = ((local * local) ** (power // 2)).sum(axis=0).reshape(part.shape)
        np.copyto(part, rng.normal(1, 0.6) - shading * depth, where=depth < 1)
    return image


def _paving(shape: Shape, rng: Generator, size: float) -> np.ndarray:
    cell, distance = tiles(shape, rng, size)
    return rng.random(cell.max() + 1)[cell] * rng.uniform(0, 2) - distance / size


def _solid(shape: Shape, rng: Generator, size: float) -> np.ndarray:
    return SOLIDS[rng.integers(len(SOLIDS))](shape, rng, size)


_KINDS = (_rough, _rough, _rough, _spots, _spots, _woven, _woven, _heap, _paving, _solid)


def _distorted(image: np.ndarray, rng: Generator, uneven: float) -> np.ndarray:
    """`image` (channels last) stretched unevenly, and perhaps folded into a herringbone."""
    shape = image.shape[:-1]
    at = list(np.indices(shape, np.float32))
    if rng.random() < 0.12:
        across, period = int(rng.integers(len(shape))), rng.uniform(20, 110)
        at[across - 1] += rng.uniform(0.3, 1.2) * np.abs(at[across] % period - period / 2)
    reach = log_uniform(rng, 120, 500)
    bend = reach * 0.1 * uneven**0.5 * rng.random() ** 2
    at = [np.abs(axis + bend * swell(shape, rng, reach)) for axis in at]
    channels = np.moveaxis(image, -1, 0)
    return np.stack([ndimage.map_coordinates(c, at, order=1, mode="mirror") for c in channels], -1)


def texture(
    shape: Shape,
    rng: Generator,
    *,
    colour: bool,
    coarsest: float,
    uneven: float,
    hues: np.ndarray | None = None,
) -> np.ndarray:
    """A random texture of mean 0 and variance 1, made of parts up to `coarsest` wide.

    Its light, contrast and make-up drift from place to place by about `uneven`. With `hues`,
    rows of red, green and blue, it is a thing of nature in about those colours, and never periodic.
    """

    def layer(largest: float) -> np.ndarray:
        size = log_uniform(rng, max(3, largest / 8), largest)
        field = standardised(kinds[rng.integers(len(kinds))](shape, rng, size))
        return field[..., None] * tint()

    def tint() -> np.ndarray:
        hue = (
            rng.normal(0, saturation, 3) + rng.choice([-1, 1]) if colour else rng.choice([-1, 1], 1)
        )
        if hues is not None:
            hue = rng.choice(hues) * rng.choice([-1, 1]) + rng.normal(0, 0.07, 3)
        return (hue / np.sqrt(np.mean(hue**2))).astype(np.float32)

    def drift() -> np.ndarray:
        if rng.random() < 0.2:  # in streaks, as in wood or cloth
            lines = tuple(n if axis == grain else 1 for axis, n in enumerate(shape))
            field = 1.5 * swell(lines, rng, log_uniform(rng, 20, 150))
        else:
            field = swell(shape, rng, log_uniform(rng, 50, 400))
        return uneven * rng.random() * field[..., None]

    saturation, grain = log_uniform(rng, 0.05, 0.9), rng.integers(len(shape))
    kinds = _KINDS if hues is None else (_rough, _rough, _rough, _spots, _heap)
    image = layer(coarsest)
    if rng.random() < 0.5:
        image = image + rng.uniform(0.2, 1) * layer(coarsest) * np.exp(drift())
    if rng.random() < uneven:  # patches of something else, as of lichen on rock
        patches = _rough(shape, rng, coarsest * rng.uniform(0.3, 1))[..., None] - rng.uniform(0, 1)
        other = layer(coarsest / 2) * rng.uniform(0.2, 1) + rng.uniform(0, 2.5) * tint()
        image = image + (other - image) * np.clip(0.5 + 3 * patches, 0, 1)
    if colour and rng.random() < 0.25:  # large blotches, as of flowers among leaves
        for _ in range(rng.integers(1, 3)):
            outline = swell(shape, rng, rng.uniform(40, 130)) + 0.3 * swell(shape, rng, 20)
            other = layer(coarsest / 2) * rng.uniform(0.2, 1) + rng.uniform(1, 3.5) * tint()
            other += rng.normal(0, 0.6, 3).astype(np.float32)
            image = np.where(outline[..., None] > rng.uniform(0.2, 1.1), other, image)
    if rng.random() < 0.7:
        image = image + log_uniform(rng, 0.08, 0.7) * layer(8) * np.exp(drift())
    if rng.random() < 0.6:
        image = _distorted(image, rng, uneven)
    image = image * np.exp(0.5 * drift()) + drift() * tint()
    image = ndimage.gaussian_filter(image, rng.uniform(0.2, 0.8), axes=range(len(shape)))
    if rng.random() < 0.3:  # partly out of focus
        soft = ndimage.gaussian_filter(image, 1.2, axes=range(len(shape)))
        image = image + (soft - image) * np.clip(0.4 + drift(), 0, 1)
    if rng.random() < 0.5:  # the response of a camera
        bend = rng.uniform(0.2, 0.9)
        image = np.tanh(bend * standardised(image) + rng.normal(0, 0.5))
    return standardised(image - image.mean(axis=tuple(range(len(shape)))))


def swatch(shape: Shape, rng: Generator) -> np.ndarray:
    """A grey texture as regular as cloth, in pieces that differ too little to be other textures.

    From piece to piece it turns, stretches, fades or blurs a little, at once or by degrees.
    """
    ndim, size = len(shape), log_uniform(rng, 3, 24)
    kind = (_woven, _woven, _woven, _spots, _solid, _rough)[rng.integers(6)]
    base = standardised(kind(shape, rng, size))
    base += log_uniform(rng, 0.1, 0.8) * standardised(
        _KINDS[rng.integers(7)](shape, rng, size / 2 + 2)
    )
    places, amount = np.indices(shape, np.float32), rng.uniform(0.3, 1)
    image = np.zeros(shape, np.float32)
    for piece in range(rng.integers(2, 4)):
        turn = np.eye(ndim) + amount * rng.normal(0, 0.09, (ndim, ndim))
        if piece and rng.random() < 0.12:  # a herringbone or a twill that changes hand
            turn[0, 1] += rng.choice([-1, 1]) * rng.uniform(0.3, 0.8)
        at = np.abs(np.tensordot(turn, places, 1))
        other = ndimage.map_coordinates(base, at, order=1, mode="mirror")
        other = standardised(ndimage.gaussian_filter(other, 0.3 + amount * rng.uniform(0, 0.5)))
        other = other * rng.lognormal(0, 0.2 * amount) + rng.normal(0, 0.25 * amount)
        reach = log_uniform(rng, 60, 400)
        lines = shape if rng.random() < 0.5 else tuple(np.where(rng.permutation(ndim), 1, shape))
        edge = swell(lines, rng, reach) * reach / log_uniform(rng, 10, 300)
        image += (other - image) * (np.clip(0.5 + edge, 0, 1) if piece else 1)
    return standardised(image)[..., None]


def mosaic(
    shape: Shape = (512, 512),
    n_classes: int = 4,
    *,
    repeats: int = 0,
    colour: bool = False,
    equalised: bool = True,
    coarsest: float = 20,
    uneven: float = 0.2,
    swatches: float = 0.0,
    seed: int = 0,
) -> tuple[np.ndarray, np.ndarray]:
    """An 8-bit mosaic of random textures, with channels last if in `colour`, and labels from 1.

    `repeats` more regions reuse a texture. All have one mean and variance if `equalised`.
    `coarsest` and `uneven` are those of `texture`, and a share of `swatches` is mixed in if grey.
    """
    rng = np.random.default_rng(seed)
    labels = layout(shape, rng, n_classes, repeats, ragged=rng.random() < 0.6)
    variety, hues = log_uniform(rng, 2, 18), None
    if colour and rng.random() < 0.5:  # a family, such as all rocks or all plants
        hues, variety = 1 + rng.normal(0, log_uniform(rng, 0.08, 0.6), (4, 3)), variety / 2

    def paint(_: int, box: Shape) -> np.ndarray:
        if swatches and not colour and rng.random() < swatches:
            values = swatch(box, rng)
        else:
            values = texture(box, rng, colour=colour, coarsest=coarsest, uneven=uneven, hues=hues)
        if equalised:
            return 128 + 35 * values
        mean = rng.normal(120, 18) + rng.normal(0, variety, values.shape[-1])
        return mean + log_uniform(rng, 16, 55) * values

    image = assemble(labels, paint)
    image += log_uniform(rng, 0.5, 5) * rng.standard_normal(image.shape, np.float32)
    image = np.clip(image, 0, 255).round().astype(np.uint8)
    return image if colour else image[..., 0], labels


def plain_mosaic(
    shape: Shape = (256, 256), n_classes: int = 3, *, repeats: int = 0, seed: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """A noisy mosaic of even textures, and its labels from 1.

    Two may differ in nothing but kind, direction, size or contrast, but then clearly so.
    """
    rng = np.random.default_rng(seed)
    labels = layout(shape, rng, n_classes, repeats, ragged=rng.random() < 0.3)
    smallest, ratio = rng.uniform(3.5, 9), rng.uniform(1.5, 2.2)
    start, step = rng.choice([0, rng.uniform(0, np.pi)]), np.pi / rng.choice([2, 3, 4, 5])
    kinds, turns = ("white", "blobs", "grating", "bars", "streaks"), round(np.pi / step)
    states: list[tuple[int, ...]] = []
    state = rng.integers(0, [len(kinds), turns, 3, 2])  # kind, direction, size, contrast
    while len(states) < n_classes:
        changed = rng.choice(4, rng.integers(1, 3), p=[0.25, 0.35, 0.25, 0.15])
        state[changed] = rng.integers(0, [len(kinds), turns, 3, 2])[changed]
        kind, turn, size, contrast = state.tolist()
        seen = (kind, turn * (kind > 1), size * (kind > 0), contrast)
        if not any(seen[1:] == s[1:] and (kind == s[0] or {kind, s[0]} == {2, 3}) for s in states):
            states.append(seen)

    def paint(k: int, box: Shape) -> np.ndarray:
        kind, turn, size, contrast = states[k]
        length, angle = smallest * ratio**size, start + turn * step
        y, x = np.indices(box, np.float32)[np.sort(np.argsort(shape)[-2:])]
        wave = 2 * np.pi * (y * np.sin(angle) + x * np.cos(angle)) / length
        match kinds[kind]:
            case "white":
                values = rng.normal(size=box)
            case "blobs":
                values = blobs(box, rng, length)
            case "streaks":
                values = np.sum(
                    [swell(box, rng, 3 * length) * f(wave) for f in (np.sin, np.cos)], 0
                )
            case name:
                values = np.tanh((0.2 if name == "grating" else 9) * np.sin(wave))
        return standardised(values) * 2.2**contrast

    noise = log_uniform(rng, 0.03, 1) * rng.standard_normal(shape, np.float32)
    return assemble(labels, paint) + noise, labels
