"""Generated images and volumes whose parts are known."""

from .cases import FAMILIES, Case, case, cases, composite
from .felts import felt
from .parts import Part
from .photographs import photographs
from .scoring import solved

__all__ = [
    "FAMILIES",
    "Case",
    "Part",
    "case",
    "cases",
    "composite",
    "felt",
    "photographs",
    "solved",
]
