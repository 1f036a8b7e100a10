"""Each rule of `decompose` and `segment`, with a scene that goes wrong without it."""

import numpy as np
import pytest
from generated.solids import porous
from scipy.ndimage import gaussian_filter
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


def no_cut(sampled, line, members):
    return 0.0, line > 0


def crack():
    return gaussian_filter(1.0 - (abs(X - 100 - 0.3 * Y) < 1.5), 1) + 0.05 * noise(), (0.012, 0.988)


def clipped():
    image, fractions = phases(0.008, 0.992, size=8)
    return image.clip(-0.1), fractions


LEVELS = {
    "levels._valley": (no_cut, lambda: phases(0.2, 0.3, 0.5)),
    "levels._narrow_valley": (no_cut, lambda: (spotted(0.01), (0.297, 0.693, 0.01))),
    "levels._far_off": (no_cut, lambda: (spotted(0.001), (0.3, 0.7, 0.001))),
    "levels._tail": (no_cut, crack),
    "levels._both_rest": (lambda *_: True, lambda: phases(0.3, 0.7)),
    "levels._is_mixture": (lambda _: False, lambda: phases(0.3, 0.7, size=4)),
    "levels._piled_up": (lambda line: line > np.inf, clipped),
    "levels.is_noise": (lambda *_: False, lambda: (noise((128, 128)) > 0, (1,))),
    "phases._dissolve_rims": (lambda *_: None, lambda: phases(0.2, 0.3, 0.5)),
}


@pytest.mark.parametrize("rule", LEVELS)
def test_a_rule_decides_the_phases(rule, monkeypatch):
    def error():
        found = [each.fraction for each in unweave.segment(image, by="phase").classes]
        return np.abs(np.subtract(found, truth)).max() if len(found) == len(truth) else 1

    without, scene = LEVELS[rule]
    image, truth = scene()
    assert (right := error()) < 0.01
    monkeypatch.setattr(f"unweave.segmentation.{rule}", without)
    assert error() > right + 0.002


def test_flat_regions_are_no_textures(monkeypatch):
    specimen = np.hypot(*np.indices((400, 400)) - 200) < 150
    grain = 0.1 * gaussian_filter(noise((400, 400)), 0.7)
    image = np.where(specimen, 1 + grain, 0.01 * noise((400, 400), 1))
    assert unweave.segment(image).by == "phase"
    monkeypatch.setattr("unweave.segmentation.fit.only_levels_differ", lambda *_: False)
    assert unweave.segment(image).by == "texture"
