"""Open a saved model of any kind."""

import os
from importlib import import_module
from typing import Any

from ._core import store
from .errors import InputError

_KINDS = {
    "decomposition": ("unweave", "PatternModel"),
    "segmentation": ("unweave", "SegmentationModel"),
    "soar-codebook": ("unweave.soar", "Codebook"),
    "soar-classifier": ("unweave.soar", "Classifier"),
}


def load(path: str | os.PathLike[str]) -> Any:
    """Read the model that its ``save`` wrote to `path`. No code in the file is run.

    Returns
    -------
    model
        A `PatternModel`, `SegmentationModel`, `soar.Codebook` or `soar.Classifier`.

    Examples
    --------
    >>> unweave.decompose(data.brick()).model.save("brick.unweave")
    >>> unweave.load("brick.unweave")
    <PatternModel: stripes, stripes>
    """
    stored = store.load(path)
    if stored.kind not in _KINDS:
        raise InputError(f"{path} holds a {stored.kind!r} model, which is unknown: upgrade unweave")
    module, name = _KINDS[stored.kind]
    return getattr(import_module(module), name).from_stored(stored)
