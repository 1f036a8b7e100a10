"""How much `destripe` gains on real images, beside each field's own tool, and what it spares.

Run as ``python benchmarks/destriping.py DATA CASES``. DATA has the folders ``real`` and ``scans``.
CASES is a Python file with ``corrupt(image, kind, seed)``, which gives the corrupted
image, its truth and some facts. ``--peers`` needs pyvsnr, Algotom and pystripe, which pins
old libraries: install it with ``pip install --no-deps pystripe dcimg tqdm``.
"""

import argparse
import runpy
from functools import partial
from pathlib import Path

import numpy as np
import skimage.color
import skimage.data
from scipy import ndimage

import unweave

SIDE = 256
DEVELOPMENT = """real/fibres/actin.tif real/phases/alloy.png real/phases/leaf.png
real/phases/sandstone-000.png real/textures/coating-a.png real/textures/myelin-3.png
real/textures/neurons-00.png real/textures/steel-0007.png real/textures/steel-0220.png
real/textures/superalloy-a.png real/unlabelled/bse.png real/unlabelled/concrete.png scans/carbon.png
real/textures/crystal-grain.png camera coins moon grass astronaut cell"""
HELD_OUT = """real/fibres/collagen.tif real/fibres/sarcomeres.tif real/phases/particles.png
real/phases/sandstone-200.png real/phases/sandstone-400.png real/textures/coating-b.png
real/textures/crystal-grains3.png real/textures/myelin-6.png real/textures/neurons-06.png
real/textures/steel-0075.png real/textures/steel-0312.png real/textures/steel-0477.png
real/textures/superalloy-b.png real/unlabelled/shale.png scans/nerve_im_scale.png
gravel chelsea coffee immunohistochemistry hubble_deep_field"""
STRUCTURED = """real/fibres/wood.tif real/phases/leaf-fringes.png real/textures/lattice.png
real/unlabelled/cfrp.png real/unlabelled/capillary.png page text brick retina"""


def images(data, names):
    for name in names.split():
        image = unweave.read(data / name).data if "/" in name else getattr(skimage.data, name)()
        yield Path(name).stem, skimage.color.rgb2gray(image) if image.ndim == 3 else image


def crops(data, names):
    for name, image in images(data, names):
        for share in (2, 5):
            y, x = ((n - SIDE) // share for n in image.shape)
            yield name, image[y : y + SIDE, x : x + SIDE]


def gain(spoilt, truth, facts, mended):
    """The fall in the error's variance, in dB, without dead columns."""
    before, after = (np.delete(a - truth, facts.get("dead", []), 1) for a in (spoilt, mended))
    return 10 * np.log10(before.var() / after.var())


def vsnr(level, length, image, facts):
    from pyvsnr import vsnr2d

    kernel = {"name": "Gabor", "noise_level": level, "sigma": (1, length), "theta": facts["angle"]}
    low, span, fft = image.min(), np.ptp(image), np.fft
    found = vsnr2d(np.float32((image - low) / span), [kernel], algo="numpy", norm=False)
    np.fft = fft  # it puts FFTW in NumPy's place
    return found.reshape(image.shape) * span + low


def pystripe(sigma, level, image, _):
    from pystripe.core import filter_streaks

    scale = 30000 / image.max()
    return filter_streaks(np.maximum(image, 0) * scale, [sigma, sigma], level) / scale


def levelled(by_steps, image, _):
    steps = np.cumsum(np.median(np.diff(image, axis=0, prepend=image[:1]), axis=1))
    return image - (steps if by_steps else np.median(image, axis=1))[:, None]


def sinogram(size, image, _):
    from algotom.prep.removal import remove_all_stripe

    return remove_all_stripe(np.float32(image), sm_size=size)


def rings(level, size, image, facts):
    """Algotom takes the middle for the centre, and keeps only a circle: so give it both."""
    from algotom.post.postprocessing import remove_ring_based_wavelet_fft

    margin = SIDE // 3
    move = (SIDE - 1) / 2 - facts["centre"]
    centred = ndimage.shift(np.pad(image, margin, "reflect"), move, mode="mirror")
    change = remove_ring_based_wavelet_fft(np.float32(centred), level, size) - centred
    return image + ndimage.shift(change, -move)[margin:-margin, margin:-margin]


VSNR = "VSNR", [partial(vsnr, a, b) for a in (1, 5, 20, 60) for b in (40, 1000)]
PEERS = {
    "additive": VSNR,
    "gain": ("pystripe", [partial(pystripe, a, b) for a in (4, 16, 64) for b in (2, 3, 4)]),
    "curtains": VSNR,
    "faint": VSNR,
    "afm": ("row levelling", [partial(levelled, by_steps) for by_steps in (False, True)]),
    "sinogram": ("Algotom", [partial(sinogram, size) for size in (3, 5, 11, 21)]),
    "rings": ("Algotom", [partial(rings, a, b) for a in (2, 3, 5) for b in (1, 2)]),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("cases")
    parser.add_argument("--development", action="store_true", help="the images it was tuned on")
    parser.add_argument("--peers", action="store_true", help="each at its best setting for a kind")
    parser.add_argument("--seed", type=int, default=1000)
    options = parser.parse_args()
    corrupt = runpy.run_path(options.cases)["corrupt"]
    names = DEVELOPMENT if options.development else HELD_OUT
    sources = list(crops(options.data, names))

    for kind, (peer, settings) in PEERS.items():
        cases = [corrupt(crop, kind, options.seed + i) for i, (_, crop) in enumerate(sources)]
        gains = np.array([gain(*case, unweave.destripe(case[0]).image) for case in cases])
        line = f"{kind:9} mean {gains.mean():5.2f} dB, least {gains.min():4.1f}"
        line += f" ({sources[gains.argmin()][0]}), {(gains < 0).sum()} of {len(gains)} worse"
        if options.peers:
            means = [np.mean([gain(*c, tool(c[0], c[2])) for c in cases]) for tool in settings]
            line += f"; {peer} {max(means):.1f}"
        print(line, flush=True)

    clean = [*sources, *images(options.data, f"{names} {STRUCTURED}")]
    results = [(name, image, unweave.destripe(image)) for name, image in clean]
    print(f"{sum(not r.kind for *_, r in results)} of {len(clean)} clean images are left alone")
    for name, image, result in results:
        if result.kind:
            change = result.removed().std() / image.std()
            print(f"  {name} {image.shape}: {result.kind}, {change:.1%} of its deviation")


if __name__ == "__main__":
    main()
