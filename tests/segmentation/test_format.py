"""Models that were saved in format 1 keep working."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import unweave

FOLDER = Path(__file__).with_name("format-1")


@pytest.mark.parametrize("by", ["phase", "texture"])
def test_a_model_in_format_1_gives_the_labels_that_it_gave(by):
    model, cases = unweave.load(FOLDER / f"{by}.unweave"), np.load(FOLDER / "cases.npz")
    assert (model.by, model.spacing) == (by, (0.5, 0.5))
    assert not model.trims and not model.flattens
    assert np.mean(model.apply(cases[by]).labels == cases[f"{by}_labels"]) > 0.999


@pytest.mark.parametrize("by", ["phase", "texture"])
def test_a_model_whose_parts_do_not_fit_is_refused(by):
    stored = unweave.SegmentationModel.load(FOLDER / f"{by}.unweave").to_stored()
    altered = replace(stored, arrays=stored.arrays | {"numbers": np.uint8([1])})
    with pytest.raises(unweave.InputError, match="fit it anew"):
        unweave.SegmentationModel.from_stored(altered)
