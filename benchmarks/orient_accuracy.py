"""The errors of `orient` on generated cases and real scans, beside the structure-tensor package's.

CASES is a Python file whose ``cases(seed)`` yields each case's name, image, spacing, kind,
directions, scored and wavelength. FIBRES is a folder with the scans that docs/orient.md names.
"""

import argparse
import itertools
import runpy
from collections import defaultdict
from pathlib import Path

import numpy as np
import structure_tensor as package
from scipy import ndimage

import unweave

SCALES = [(s, r) for s, r in itertools.product((0.7, 1, 1.5, 2, 3), (1, 2, 3, 4, 6, 9)) if r >= s]
TRACED = 0.50, 0.05, 0.45  # the short fibres' Azz, Ayy and Axx


def degrees(a, b):
    return np.degrees(np.arccos(np.abs((a * b).sum(0)).clip(0, 1)))


def error(case, vectors):
    inside = vectors[:, case.scored], case.directions[0][:, case.scored]
    return np.nan_to_num(degrees(*inside), nan=90).mean()


def with_package(case, sigma, rho):
    """It takes cubic voxels, so thick slices are interpolated first."""
    thick = int(case.spacing[0])
    at = np.arange(thick * (len(case.image) - 1) + 1) / thick
    image = (
        np.apply_along_axis(lambda v: np.interp(at, range(len(v)), v), 0, case.image)
        if thick > 1
        else case.image
    )
    with np.errstate(all="ignore"):
        if image.ndim == 2:
            y, x = package.eig_special_2d(package.structure_tensor_2d(image, sigma, rho))[1]
            return np.array([y, x] if case.kind == "fibres" else [-x, y])
        tensor = package.structure_tensor_3d(image, sigma, rho)
        vectors = package.eig_special_3d(tensor, full=True)[1]
    return vectors[-1 if case.kind == "fibres" else 0, ::-1, ::thick]


def generated(case, compare):
    """Yield the name and the value of each figure that the case counts in."""
    crossings = len(case.directions) == 2
    field = unweave.orient(case.image, crossings=crossings, spacing=case.spacing)
    if crossings:
        both = case.scored & case.directions.any(1).all(0)
        orders = case.directions, case.directions[::-1]
        right = [
            (degrees(field.normal, a) < 10) & (degrees(field.second, b) < 10) for a, b in orders
        ]
        yield "Crossings with both directions within 10°, %", 100 * np.any(right, 0)[both].mean()
        lone = np.isfinite(field.second[0])[case.scored & ~both]
        yield "Pixels of one family that are given a second, %", 100 * lone.mean()
        return
    name = f"{case.image.ndim}D mean error, °"
    yield name, error(case, field.axis if case.kind == "fibres" else field.normal)
    if compare:
        errors = {scales: error(case, with_package(case, *scales)) for scales in SCALES}
        yield f"{name}, structure-tensor at σ = 1 and ρ = 4", errors[1, 4]
        yield f"{name}, structure-tensor at its best scales", min(errors.values())
    if case.kind == "fibres":
        axes = case.directions[0][:, case.scored]
        miss = np.abs(field.tensor() - axes @ axes.T / axes.shape[1]).max()
        yield f"Worst component of the tensor, {case.name.split('-')[1]}s", miss
    if case.wavelength is not None:
        miss = np.abs(field.wavelength / case.wavelength - 1)[case.scored]
        yield f"Wavelength's mean error, %, {case.name}", 100 * miss.mean()


def tile_periods(image, side=128):
    """Yield each tile, and the period from 8 to 30 pixels at which its gradient has most power."""
    taper, frequencies = np.hanning(side), np.fft.fftfreq(4 * side)
    radius = np.hypot(frequencies, frequencies[:, None])
    for corner in itertools.product(*(range(0, n - side + 1, side) for n in image.shape)):
        box = tuple(slice(start, start + side) for start in corner)
        tile = (image[box] - image[box].mean()) * taper * taper[:, None]
        power = ndimage.gaussian_filter(abs(np.fft.fft2(tile, radius.shape)) ** 2, 3, mode="wrap")
        yield (
            box,
            1 / radius.flat[(power * radius**2 * (radius > 1 / 30) * (radius < 1 / 8)).argmax()],
        )


def real(folder):
    def read(name):
        return unweave.read(folder / f"{name}.tif").data

    diagonal = np.diag(unweave.orient(read("short-fibres")).tensor())
    print(f"Short fibres: {diagonal.round(3)}, off by {np.abs(diagonal - TRACED).max():.3f}")
    for name in "collagen", "actin":
        field = unweave.orient(read(name))
        gap = np.abs((field.angle - read(f"{name}_orientationj") + 90) % 180 - 90)
        coherent = field.coherence > 0.5
        print(f"{name}: median {np.median(gap[coherent]):.1f}° from OrientationJ", end=" ")
        print(f"on the {coherent.mean():.0%} with a coherence over 0.5")
    field = unweave.orient(image := read("sarcomeres"))

    def quantiles(shares, box=...):
        weights = field.weight[box] + 1e-9
        return np.quantile(field.wavelength[box], shares, weights=weights, method="inverted_cdf")

    misses = [abs(quantiles(0.5, box) / period - 1) for box, period in tile_periods(image)]
    print(f"Sarcomeres: quartiles of {quantiles([0.25, 0.5, 0.75]).round(1)} px,", end=" ")
    print(f"and a median {np.median(misses):.1%} from each tile's Fourier peak")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", metavar="CASES")
    parser.add_argument("fibres", metavar="FIBRES", type=Path)
    parser.add_argument("--seeds", type=int, nargs="*", default=[11, 12, 13])
    parser.add_argument("--alone", action="store_true", help="leave the package out")
    arguments = parser.parse_args()
    figures, make = defaultdict(list), runpy.run_path(arguments.cases)["cases"]
    for case in itertools.chain.from_iterable(map(make, arguments.seeds)):
        for name, value in generated(case, not arguments.alone):
            figures[name].append(value)
    for name, values in sorted(figures.items()):
        print(f"{name}: {np.mean(values):.3f}, from {min(values):.3f} to {max(values):.3f}")
    real(arguments.fibres)
