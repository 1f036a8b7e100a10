"""How much `without()` gains on real images with streaks added at a PSNR of 17 dB.

Run as ``python benchmarks/destriping_patterns.py DATA``, where DATA holds the folder ``scans``.
"""

import argparse
from pathlib import Path

import numpy as np
import skimage.color
import skimage.data
from scipy import ndimage

import unweave

PSNR = 17.0
PHOTOS = [
    "camera",
    "astronaut",
    "coins",
    "moon",
    "cell",
    "grass",
    "gravel",
    "chelsea",
    "coffee",
    "immunohistochemistry",
]
VOLUMES = ["cement_128x128x128.tif", "NT_128x128x128.tif", "100_fiberform.tif"]


def images(data):
    for name in PHOTOS:
        photo = getattr(skimage.data, name)()
        yield name, skimage.color.rgb2gray(photo) if photo.ndim == 3 else photo
    for name in ("nerve_im_scale.png", "carbon.png"):
        yield name, unweave.read(data / "scans" / name).data


def volumes(data):
    for name in VOLUMES:
        yield name, unweave.read(data / "scans" / name).data
    brain = unweave.read(data / "scans" / "icbm152_t1.nii.gz").data
    yield "icbm152_t1.nii.gz", brain[40:140, 50:180, 40:160]


def streaks(shape, frame, sigmas, rng):
    """Noise blurred by `sigmas` along the axes of `frame`. An infinite one makes it constant."""
    centred = np.indices(shape).reshape(len(shape), -1).T - np.divide(shape, 2)
    along = [(centred @ axis, s) for axis, s in zip(frame, sigmas, strict=True) if s < np.inf]
    steps = [max(1, s / 3) for _, s in along]
    at = [(u - u.min()) / step + 8 for (u, _), step in zip(along, steps, strict=True)]
    noise = rng.normal(size=[int(u.max()) + 10 for u in at])
    noise = ndimage.gaussian_filter(noise, [s / d for (_, s), d in zip(along, steps, strict=True)])
    return ndimage.map_coordinates(noise, at, order=1).reshape(shape)


def make(kind, shape, rng, frame=None):
    """The streaks, and the kind and direction that their pattern should have."""
    if frame is None:
        frame = np.linalg.qr(rng.normal(size=(len(shape), len(shape))))[0]
    width, length = rng.choice([0.01, 0.7, 1.5]), max(shape)
    sigmas = {
        "whole": (width, np.inf),
        "fading": (width, rng.uniform(0.06, 0.25) * length),
        "decaying": (width, np.inf),
        "3D planes": (width, np.inf, np.inf),
        "3D lines": (np.inf, width, width),
        "3D fading lines": (rng.uniform(0.15, 0.4) * length, width, width),
    }[kind]
    added = streaks(shape, frame, sigmas, rng)
    if kind == "decaying":  # every streak dies away with depth, as under an ion beam
        depth = np.tensordot(frame[1], np.indices(shape), 1)
        added *= np.exp(-(depth - depth.min()) / (rng.uniform(0.3, 0.7) * length))
    return (added - added.mean()) / added.std(), "fibres" if sigmas[0] > 2 else "planes", frame[0]


def gain(clean, spoilt, mended):
    return 10 * np.log10(np.mean((spoilt - clean) ** 2) / np.mean((mended - clean) ** 2))


def destripe(image, kind, direction):
    """`image` without its strongest pattern of that kind within 10° of that direction."""
    found = unweave.decompose(image)
    for pattern in found.patterns:
        same = pattern.kind != "grains" and (pattern.kind == "fibres") == (kind == "fibres")
        if same and abs(np.dot(pattern.direction, direction)) > np.cos(np.radians(10)):
            return found.without(pattern)
    return image


def spoil(source, kind, rng, frame=None):
    clean = (source - source.min()) / np.ptp(source).astype(float)
    added, *pattern = make(kind, clean.shape, rng, frame)
    return clean, clean + 10 ** (-PSNR / 20) * added, pattern


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--each", action="store_true", help="print every image's gain")
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)

    def line(name, gains):
        print(
            f"{name:34} mean {np.mean(gains):5.1f} dB, least {min(gains):5.1f} dB, of {len(gains)}"
        )
        if options.each:
            print("   ", np.round(gains, 1).tolist())

    for kind in ("whole", "fading", "decaying", "3D planes", "3D lines", "3D fading lines"):
        gains = []
        for _, source in (volumes if "3D" in kind else images)(options.data):
            for _ in range(options.repeats):
                clean, spoilt, pattern = spoil(source, kind, rng)
                gains.append(gain(clean, spoilt, destripe(spoilt, *pattern)))
        line(kind, gains)

    from algotom.prep import removal

    vertical = [
        spoil(source, "whole", rng, np.eye(2)[::-1])
        for _, source in images(options.data)
        for _ in range(options.repeats)
    ]
    line("vertical: unweave", [gain(c, s, destripe(s, *pattern)) for c, s, pattern in vertical])
    for name in ("based_wavelet_fft", "based_sorting", "based_normalization", "based_fft"):
        peer = getattr(removal, f"remove_stripe_{name}")
        line(f"vertical: algotom {name[6:]}", [gain(c, s, peer(s.copy())) for c, s, _ in vertical])


if __name__ == "__main__":
    main()
