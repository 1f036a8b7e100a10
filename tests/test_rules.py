"""Each rule of `decompose` and `segment`, with a scene that goes wrong without it."""

import numpy as np
import pytest
from generated.solids import porous
from scipy.ndimage import gaussian_filter
from scipy.special import ndtr
from weaves import blobs, rock

import unweave
from unweave import datasets

Y, X = np.indices((256, 256))


def noise(shape=X.shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def waves(*periods):
    return sum(np.sin(2 * np.pi * X / period) for period in periods) + 0.1 * noise()


def weave():
    y, x = np.indices((240, 240)) * 2 * np.pi
    over_and_under = 0.6 * np.sin(y / 24) * np.sin(x / 32)
    return np.cos(y / 12) + np.cos(x / 16) + over_and_under + 0.1 * noise(x.shape)


def case(family, seed):
    made = datasets.case(family, seed)
    return made.image, len(made.parts)


GROUPING = {
    "rules.Rules.fundamental": lambda: case("filling_stripes", 300094),
    "rules.Rules.is_harmonic": lambda: case("filling_stripes", 300046),
    "rules.Rules.apart": lambda: case("two_scales", 300332),
    "rules.Rules.distinct_scales": lambda: (waves(4.7, 26), 2),
    "rules.Rules.host": lambda: case("odd_surfaces", 300210),
    "rules.Rules.stretched": lambda: (gaussian_filter(noise(), (2, 3)), 1),
    "rules.Rules.is_blur": lambda: case("odd_surfaces", 300226),
    "rules.Rules.is_elsewhere": lambda: case("mixtures", 300152),
    "rules.Rules.anticorrelated": lambda: case("weak_and_strong", 300075),
    "rules.Rules.on_seams": lambda: case("gratings", 300016),
    "rules.Rules.has_place": lambda: case("collages", 300079),
    "rules.Rules.is_sharp": lambda: (10 * gaussian_filter(noise(), 3) + 0.3 * np.sin(1.2 * X), 2),
    "rules.Rules.is_streaks": lambda: (gaussian_filter(noise(), 1) + 0.06 * noise(256, 1), 2),
    "rules.Rules.is_intermodulation": lambda: (weave(), 2),
    "rules.Rules.crosses": lambda: case("gratings", 300144),
    "joining._are_skew": lambda: case("junctions", 1071),
    "felt.suspected": lambda: (datasets.felt(64, 300004, families=5, radius=2).image, 5),
}


@pytest.mark.parametrize("rule", GROUPING)
def test_a_rule_decides_the_number_of_patterns(rule, monkeypatch):
    image, count = GROUPING[rule]()
    assert len(unweave.decompose(image).patterns) == count
    monkeypatch.setattr(f"unweave.patterns.{rule}", lambda *_: 0)
    assert len(unweave.decompose(image).patterns) != count


def spotted(share):
    return np.where(blobs(X.shape, share, 3, 7), 3000 + 50 * noise(seed=3), rock(X.shape))


def phases(*fractions, size=20):
    return porous(X.shape, fractions, size=size, noise=0.1)[0], fractions


def no_cuts(_):
    return ()


def pinholes():
    return scanned(~blobs(X.shape, 0.003, 1.5)), (0.003, 0.997)


def scanned(ideal, fringe=0, deviation=0.05):
    image = gaussian_filter(1.0 * ideal, 0.9)
    return image + fringe * (image - gaussian_filter(image, 2)) + deviation * noise()


def clay():
    grains, patches = ~blobs(X.shape, 0.3, 6), blobs(X.shape, 0.15, 10, 1)
    relief = gaussian_filter(noise(seed=2), 2)
    shares = np.mean(~grains & ~patches), np.mean(patches), np.mean(grains & ~patches)
    return scanned(np.where(patches, ndtr(relief / relief.std()), grains), deviation=0.03), shares


def outlined():
    """Fibres in a resin, and a void of the resin's grey with a strong fringe."""
    fibres, void = blobs(X.shape, 0.5, 2), np.hypot(Y - 128, X - 100) < 15
    edge = gaussian_filter(1.0 * void, 0.9) - gaussian_filter(1.0 * void, 2)
    shares = void.mean(), np.mean(~fibres & ~void), np.mean(fibres & ~void)
    return scanned(fibres & ~void) - 10 * edge, shares


LEVELS = {
    "cuts._Line.valleys": (no_cuts, lambda: phases(0.2, 0.3, 0.5), 0.01),
    "cuts._Line.tails": (no_cuts, pinholes, 0.01),
    "cuts._Line._own_place": (lambda *_: 9, outlined, 0.02),
    "cuts._Line._as_flat": (lambda *_: 0, lambda: phases(0.2, 0.3, 0.5, size=16), 0.02),
    "cuts._mixed": (lambda *_: 0, lambda: phases(0.3, 0.7, size=4), 0.05),
    "levels._plateau": (lambda *_: 0, clay, 0.05),
    "levels.has_hollow_voids": (lambda *_: False, outlined, 0.02),
    "denoising.is_noise": (lambda *_: False, lambda: (noise((128, 128)) > 0, (1,)), 0.01),
    "edges.without_rims": (lambda *given: given[-1], lambda: phases(0.2, 0.3, 0.5), 0.01),
}


def test_far_phases_do_not_crowd_the_others():
    for share in (0.001, 0.01, 0.1):
        fractions = [each.fraction for each in unweave.segment(spotted(share), by="phase").classes]
        assert fractions == pytest.approx([0.3 * (1 - share), 0.7 * (1 - share), share], abs=0.015)


@pytest.mark.parametrize("rule", LEVELS)
def test_a_rule_decides_the_phases(rule, monkeypatch):
    def error():
        found = [each.fraction for each in unweave.segment(image, by="phase").classes]
        return np.abs(np.subtract(found, truth)).max() if len(found) == len(truth) else 1

    without, scene, tolerance = LEVELS[rule]
    image, truth = scene()
    assert (right := error()) < tolerance
    monkeypatch.setattr(f"unweave.segmentation.{rule}", without)
    assert error() > right + 0.002


def test_a_plain_region_is_no_texture(monkeypatch):
    image = np.where((X < 110) & (Y < 110), 260 + 10 * noise(), rock(X.shape))
    assert unweave.segment(image).by == "phase"
    monkeypatch.setattr("unweave.segmentation.thresholds.PLAIN", -1)
    assert unweave.segment(image).by == "texture"
