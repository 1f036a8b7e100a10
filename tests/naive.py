"""The equations, written plainly in float64, for the fast routines to be held against."""

import numpy as np


def frequencies(shape, spacing=None):
    spacing = spacing or [1] * len(shape)
    return np.stack(
        np.meshgrid(*map(np.fft.fftfreq, shape, spacing, strict=True), indexing="ij"), axis=-1
    )


def gain(f, band):
    rho = np.linalg.norm(f, axis=-1)
    s = band.octaves / 2 * np.log(2) / np.sqrt(2 * np.log(2))
    with np.errstate(divide="ignore", invalid="ignore"):
        radial = np.exp(-(np.log(rho * band.wavelength) ** 2) / (2 * s**2))
        alpha = np.arccos(np.clip(f @ band.direction / rho, -1, 1))
    angular = np.exp(-(alpha**2) / (2 * np.radians(band.angular_sigma) ** 2))
    return np.where(rho > 0, radial * angular, 0)


def energy(image, band, spacing=None):
    spectrum = np.fft.fftn(np.asarray(image, float))
    return np.abs(np.fft.ifftn(spectrum * gain(frequencies(image.shape, spacing), band)))


def grating(shape, direction, wavelength, spacing=None, phase=0.3):
    spacing = spacing or [1] * len(shape)
    unit = np.divide(direction, np.linalg.norm(direction))
    axes = np.ix_(*(np.arange(n) * d for n, d in zip(shape, spacing, strict=True)))
    return np.sin(
        2 * np.pi * sum(a * u for a, u in zip(axes, unit, strict=True)) / wavelength + phase
    )


def degrees_between(a, b):
    cosine = abs(np.dot(a, b)) / np.linalg.norm(a) / np.linalg.norm(b)
    return np.degrees(np.arccos(min(cosine, 1)))


def correlation(a, b):
    return np.corrcoef(np.ravel(a), np.ravel(b))[0, 1]
