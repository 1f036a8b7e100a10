"""Each fast routine beside a plain one."""

import itertools

import naive
import numpy as np
import pytest
from scipy import ndimage

from unweave import FilterBank
from unweave._core.volume import Volume
from unweave._ops.grid import along
from unweave._ops.inpaint import extend
from unweave.patterns import active, hierarchy
from unweave.spectral._fused import butterflies
from unweave.spectral.energies import sampled_energies
from unweave.spectral.envelopes import envelopes
from unweave.spectral.field import prepare
from unweave.spectral.logpolar import periodogram
from unweave.spectral.spectrum import Spectrum
from unweave.spectral.sphere import sphere
from unweave.spectral.transfer import TransferFunction

SHAPES = [(45, 64), (20, 27, 30)]


def noise(shape):
    return np.random.default_rng(0).normal(size=shape)


def wrapped(image):
    return Spectrum.of(prepare(Volume.of(image).whole(), degree=0), reach=None)


@pytest.mark.parametrize("n", [1, 2, 3, 4, 5, 7, 8, 22, 251, 30, 64, 90, 125, 288])
def test_butterflies_are_the_inverse_transform(n):
    lines = (noise((2, max(1, 2 * n // 3), 8)).T @ [1, 1j]).T.astype(np.complex64).copy()
    plan = butterflies.plan(n, len(lines))
    buffer = butterflies.buffer_for(plan)
    butterflies.columns(lines, 0, plan, buffer)
    phase = np.exp(1j * np.pi * np.arange(n) ** 2 / n)[:, None] if len(plan.chirp) else 1
    expected = np.fft.ifft(lines, n, 0, "forward")
    assert np.allclose(buffer[: 8 * n].reshape(n, 8) * phase, expected, atol=1e-4)


@pytest.mark.parametrize("shape", [(64, 64), (32, 32, 32)])
def test_a_folded_spectrum_gives_the_energy_at_fewer_points(shape):
    image, bands = noise(shape), FilterBank((4, 16)).bands(shape)
    spectrum = wrapped(image)
    maps, _, steps = sampled_energies(spectrum, bands, image.size // 2 ** len(shape))
    assert set(steps) == {2}
    for band, energy in zip(bands, maps * spectrum.field.scale, strict=True):
        expected = naive.energy(image, band)[(slice(None, None, 2),) * len(shape)]
        assert np.abs(energy - expected).max() < 0.03 * expected.max()


@pytest.mark.parametrize("shape", [(45, 63), (21, 27, 29)])
def test_active_bands_follow_the_papers_rule(shape):
    stretch = (0.6, 5, 5)[: len(shape)]
    image = ndimage.gaussian_filter(noise(shape), stretch, mode="wrap") + 0.1 * noise(shape)[::-1]
    f = naive.frequencies(shape)
    level = np.log(np.abs(np.fft.fftn((image - image.mean()) / image.std())) + 1)
    corners = level[np.linalg.norm(f, axis=-1) >= 0.5]
    k = np.rint(f * shape).astype(int)
    step = np.rint(k / np.maximum(np.linalg.norm(k, axis=-1, keepdims=True), 1)).astype(int)
    three = [level[tuple(np.moveaxis((k + s * step) % shape, -1, 0))] for s in (-1, 0, 1)]
    marks = np.median(three, axis=0) > corners.mean() + 3 * corners.std()
    bands = FilterBank().bands(shape)
    expected = [band for band in bands if (naive.gain(f, band)[marks] > 0.5).any()]
    assert 0 < len(expected) < len(bands)
    assert active.active_bands(wrapped(image), bands) == expected


@pytest.mark.parametrize("shape", SHAPES)
def test_a_cubic_trend_goes_whatever_the_mask(shape):
    axes = np.ix_(*(np.linspace(0, 1, n) for n in shape))
    trend = axes[0] ** 3 - 2 * axes[0] * axes[-1] ** 2 + sum(axes)
    assert prepare(Volume.of(trend, mask=noise(shape) > -1).whole(), degree=3).kept < 1e-9
    assert prepare(Volume.of(trend).whole(), degree=1).kept > 1e-3


def test_the_gap_between_two_faces_is_harmonic():
    values = ndimage.gaussian_filter(noise((1, 40, 64)), (0, 0, 4), mode="wrap").astype(np.float32)
    padded = extend(values, (56, 64), (1, 1))[0]
    assert np.array_equal(padded[:40], values[0])
    assert np.abs(ndimage.laplace(padded, mode="wrap")[40:]).max() < 0.02 * np.abs(values).max()


@pytest.mark.parametrize("shape", SHAPES)
def test_the_table_keeps_the_power_and_its_place(shape):
    direction = np.array([0.5, -0.3, 0.8][: len(shape)])
    table = periodogram(
        prepare(Volume.of(naive.grating(shape, direction, 5)).whole(), degree=0)
    ).table
    row, column = np.unravel_index(table.power.argmax(), table.power.shape)
    assert table.power.sum() == pytest.approx(1)
    assert table.count.sum() == pytest.approx(np.prod(shape) / 2, rel=1e-3)
    assert table.radii[row] == pytest.approx(0.2, rel=0.15)
    assert naive.degrees_between(table.sphere.nodes[column], direction) < 6


@pytest.mark.parametrize("shape", SHAPES)
def test_weights_are_interpolated_alike_by_the_kernel_and_by_arrays(shape):
    nodes, radii = sphere(len(shape)).nodes, 2.0 ** (np.arange(-28, 1) / 4)
    axis = np.array([0.6, 0.8, 0][: len(shape)])
    weights, spectrum = (
        TransferFunction(np.outer(radii, (nodes @ axis) ** 2), radii[0]),
        wrapped(noise(shape)),
    )
    f = [
        along(k / n, a, len(shape), spectrum.half)
        for a, (k, n) in enumerate(zip(spectrum.indices(), shape, strict=True))
    ]
    radius = np.sqrt(sum(part**2 for part in f))
    expected = sum(part * a for part, a in zip(f, axis, strict=True)) ** 2 / np.maximum(
        radius, 1e-9
    )
    assert np.allclose(weights.gain(list(f)), expected, atol=6e-3)
    assert np.allclose(
        weights.times(spectrum).half,
        spectrum.half * expected,
        atol=6e-3 * np.abs(spectrum.half).max(),
    )


@pytest.mark.parametrize("shape", [(400, 400), (64, 64, 64)])
def test_the_envelope_of_a_wave_is_its_squared_amplitude(shape):
    amplitude = np.linspace(1, 3, shape[-1])
    field = prepare(
        Volume.of(amplitude * naive.grating(shape, (1, 0.5, 0.3)[: len(shape)], 4)).whole(),
        degree=0,
    )
    seen = periodogram(field)
    power = envelopes(seen, np.ones((1, *seen.table.power.shape))).power[0] * field.scale**2
    line = power[tuple(n // 2 for n in power.shape[:-1])]
    assert np.allclose(line[8:-8], np.linspace(1, 3, len(line))[8:-8] ** 2, rtol=0.08)


def test_the_index_finds_three_clear_clusters():
    points = np.repeat([[0, 0], [9, 0], [0, 9]], 12, axis=0) + noise((36, 2))
    distances = np.linalg.norm(points[:, None] - points, axis=-1)
    assert hierarchy.complete_link(distances, None) == [list(range(i, i + 12)) for i in (0, 12, 24)]
    line = np.abs(np.subtract.outer(*[np.array([0, 1, 3, 10, 11.0])] * 2))
    between = np.mean([line[pair] for pair in itertools.product((0, 1, 2), (3, 4))])
    assert hierarchy.pal_biswas(line, [[0, 1, 2], [3, 4]]) == pytest.approx((2 + 1) / between)
