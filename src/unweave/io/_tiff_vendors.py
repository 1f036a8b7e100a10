"""What microscopes and slide scanners keep in tags of their own: a pixel size, and an info bar."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from tifffile import RESUNIT

from .._core import units
from . import _info_bar
from ._contents import Contents

Steps = tuple[tuple[float, str], ...]
"""Along x and y, and perhaps z."""

_FEI, _FEI_XL, _PHENOM, _ZEISS, _TESCAN, _OLYMPUS = 34682, 34680, 34683, 34118, 50431, 33560
_GATAN = ((65009, 65003), (65010, 65004), (65011, 65005))  # the step and the unit of x, y and z
_ZEISS_SCREEN = 1024  # pixels: its pixel size is that of a picture so wide
_ODD = (AttributeError, LookupError, TypeError, ValueError, ZeroDivisionError)


def steps(page: Any) -> dict[str, tuple[float, str]] | None:
    """The step and unit along each axis. None if the page has no such tags."""
    if _is_jeol(page):  # whose resolution tags are the camera's, so they never count as they are
        return _tried(_jeol, page)
    vendors = (_fei, _phenom, _zeiss, _tescan, _olympus, _gatan, _aperio)
    return next(filter(None, (_tried(vendor, page) for vendor in vendors)), None)


def mask_annotations(page: Any, contents: Contents) -> None:
    """Mask what a scanning electron microscope wrote on or under the picture."""
    if _is_jeol(page) or any(tag in page.tags for tag in (_FEI, _FEI_XL, _PHENOM, _ZEISS, _TESCAN)):
        _info_bar.mask(contents, _stated_bar(page))
    if _ZEISS in page.tags and page.colormap is not None:
        # Its palette is a ramp of greys, but for the places that it keeps for its annotations.
        colours = page.colormap >> 8
        kept = np.flatnonzero((colours != np.arange(colours.shape[1])).any(axis=0))
        if len(kept) < colours.shape[1] / 4:
            contents.no_data = [(place, place) for place in kept.tolist()]


def _stated_bar(page: Any) -> int | None:
    """The rows of the bar, where the tags give them."""
    with suppress(*_ODD):
        image = page.tags[_FEI].value["Image"]
        if image["ResolutionX"] == page.imagewidth:
            return page.imagelength - image["ResolutionY"]
    with suppress(*_ODD):
        return int(_field(page, _PHENOM, r"<databarHeight>(\d+)"))
    with suppress(*_ODD):
        return int(_field(page, _TESCAN, r"ImageStripSize=(\d+)"))
    return None


def _tried(vendor: Callable[[Any], Steps], page: Any) -> dict[str, tuple[float, str]]:
    try:
        return dict(zip("xyz", vendor(page), strict=False))
    except _ODD:  # it has no such tag, or one without a pixel size
        return {}


def _field(page: Any, tag: int | str, pattern: str) -> Any:
    value = page.tags[tag].value
    return re.findall(pattern, value.decode("latin-1") if isinstance(value, bytes) else value)[0]


def _metres(x: float, y: float) -> Steps:
    if not 0 < x < 1:  # what is written for a picture without a calibration
        return ()
    unit = "nm" if x < 1e-6 else "um"
    return tuple((float(f"{step * units.factor('m', unit):.12g}"), unit) for step in (x, y))


def _fei(page: Any) -> Steps:
    scan = page.tags[_FEI].value["Scan"]
    return _metres(scan["PixelWidth"], scan["PixelHeight"])


def _phenom(page: Any) -> Steps:
    unit, size = _field(page, _PHENOM, r'<pixelWidth unit="(\w+)">([^<]+)')
    return _metres(*[float(size) * units.factor(unit, "m")] * 2)


def _zeiss(page: Any) -> Steps:
    fields = page.tags[_ZEISS].value
    size = fields[""][3] * _ZEISS_SCREEN / page.imagewidth
    if "ap_image_pixel_size" in fields:  # in fewer digits, but right for any size of picture
        _, rounded, unit = fields["ap_image_pixel_size"]
        rounded *= units.factor(unit, "m")
        size = size if abs(size / rounded - 1) < 0.005 else rounded
    return _metres(size, size)


def _tescan(page: Any) -> Steps:
    return _metres(*(float(_field(page, _TESCAN, rf"PixelSize{a}=([-+.\deE]+)")) for a in "XY"))


def _olympus(page: Any) -> Steps:
    fields = page.tags[_OLYMPUS].value
    return _metres(fields["pixelsizex"], fields["pixelsizey"])


def _gatan(page: Any) -> Steps:
    """Other makers use these tags too, but not for a number and its unit."""
    pairs = [(page.tags.valueof(step), page.tags.valueof(unit)) for step, unit in _GATAN]
    typed = [isinstance(step, float) and isinstance(unit, str) for step, unit in pairs]
    return tuple(pairs[: 2 + typed[2]]) if all(typed[:2]) else ()


def _aperio(page: Any) -> Steps:
    return ((float(_field(page, "ImageDescription", r"(?s)^Aperio.*\|MPP = ([.\d]+)")), "um"),) * 2


def _is_jeol(page: Any) -> bool:
    return str(page.tags.valueof("Make")).startswith("JEOL")


def _jeol(page: Any) -> Steps:
    """A TEM image by SightX: the camera's pixel over the magnification."""
    lenses = _field(page, "ImageDescription", r"(?s)<ImageFormingSystem\b.*</ImageFormingSystem>")
    fields = dict(re.findall(r"<(\w+)[^<>]*>\s*([^<\s]+)", lenses))
    if fields["ModeString"] != "MAG" or "eosTEM" not in page.description:
        return ()
    length = units.factor("inch" if page.resolutionunit == RESUNIT.INCH else "cm", "m")
    return _metres(*(length / r / float(fields["SelectorValue"]) for r in page.resolution))
