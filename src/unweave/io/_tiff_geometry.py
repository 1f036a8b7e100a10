"""A TIFF's geometry, in each of the three places where it can be: OME, ImageJ, plain tags."""

import json
from typing import Any
from xml.etree import ElementTree

import tifffile
from tifffile import RESUNIT

from .._core import units
from ..image import Image
from . import _frame, _tiff_vendors
from ._contents import Contents

_MARK = "unweave:"  # starts our record of an origin and an orientation, which TIFF has no tags for
_OME_UNITS = {"um": "µm", "angstrom": "Å", "inch": "in"}
_PRINT_DPI = (72, 75, 96, 100, 120, 144, 150, 180, 200, 220, 240, 300, 350, 360, 400, 600, 1200)
_FINEST_PRINT_DPI = 2400


def read(file: tifffile.TiffFile, series: Any, contents: Contents) -> None:
    """Fill in the geometry of `contents`."""
    page = series.keyframe
    if "XResolution" in page.tags:
        contents.header = {"resolution": page.resolution, "resolutionunit": page.resolutionunit}
    if series.kind == "ome":
        steps, origin, record = _read_ome(file.ome_metadata or "", file.series.index(series))
    elif file.is_imagej:
        fields = file.imagej_metadata or {}
        steps, origin = _read_imagej(fields, page)
        record = str(fields.get("Info", ""))
        kept = ("unit", "yunit", "zunit", "spacing", "xorigin", "yorigin", "zorigin")
        contents.header["imagej"] = {key: fields[key] for key in kept if key in fields}
    else:
        steps, origin, record = _read_tags(page), None, ""
    axes = contents.axes
    if "z" not in axes and axes[0] != "y":  # in case the caller says that these are slices
        axes = "z" + axes[1:]
    contents.spacing = {axes.index(a): step for a, step in steps.items() if a in axes}
    contents.origin = origin
    if "z" in steps and (series.kind == "ome" or "spacing" in contents.header.get("imagej", ())):
        contents.header["slice step"] = steps["z"]  # for a folder of such slices
    if record.startswith(_MARK):
        _frame.complete(json.loads(record[len(_MARK) :].split("\n")[0]), contents)


def _read_ome(xml: str, index: int) -> tuple[dict[str, Any], Any, str]:
    image = ElementTree.fromstring(xml).findall("{*}Image")[index]
    pixels = image.findall("{*}Pixels")[0]
    steps = {
        a.lower(): (pixels.get(f"PhysicalSize{a}"), pixels.get(f"PhysicalSize{a}Unit", "um"))
        for a in "ZYX"
    }
    origin = None
    if (plane := pixels.find("{*}Plane")) is not None and "PositionX" in plane.attrib:
        origin = [
            float(plane.get(f"Position{a}", 0))
            * units.factor(plane.get(f"Position{a}Unit"), steps["x"][1])
            for a in "XYZ"
        ]
    return steps, origin, image.findtext("{*}Description") or ""


def _read_imagej(fields: dict[str, Any], page: Any) -> tuple[dict[str, Any], Any]:
    unit = units.canonical(fields.get("unit"))
    x, y = (1 / r if r else 0 for r in page.resolution)
    z = fields.get("spacing", 1)  # ImageJ leaves out a step of 1
    if unit is None and ("unit" not in fields or x == y == z == 1):
        return _tiff_vendors.steps(page) or {}, None
    if unit in ("inch", "cm") and "spacing" not in fields:  # ImageJ took these from the tags
        return _read_tags(page), None
    steps = {
        "z": (z, fields.get("zunit", unit)),
        "y": (y, fields.get("yunit", unit)),
        "x": (x, unit),
    }
    if not any(f"{a}origin" in fields for a in "xyz"):
        return steps, None
    return steps, [
        -fields.get(f"{a}origin", 0) * steps[a][0] * units.factor(steps[a][1], unit) for a in "xyz"
    ]


def _read_tags(page: Any) -> dict[str, Any]:
    """An instrument's own tags, or else the resolution, unless that is of paper or a screen."""
    if (steps := _tiff_vendors.steps(page)) is not None:
        return steps
    (x, y), unit = page.resolution, page.resolutionunit
    if not (x and y) or (x, y) == (1, 1):
        return {}
    if unit == RESUNIT.INCH and x > _FINEST_PRINT_DPI:
        return {"y": (25400 / y, "um"), "x": (25400 / x, "um")}
    if unit == RESUNIT.CENTIMETER and all(abs(x * 2.54 / dpi - 1) > 0.003 for dpi in _PRINT_DPI):
        return {"y": (1 / y, "cm"), "x": (1 / x, "cm")}
    return {}


def _record(image: Image) -> str:
    return _MARK + json.dumps(_frame.annotation(image))


def _inherited(image: Image) -> dict[str, Any]:
    """The source's tags, though we made no spacing of them: Fiji and ITK do."""
    header = image.source.header if image.source else {}
    tags = {key: header[key] for key in ("resolution", "resolutionunit") if key in header}
    return tags if all(tags.get("resolution", ())) else {}


def imagej(image: Image) -> dict[str, Any]:
    """The arguments for `TiffWriter.write` that give an ImageJ file the geometry of `image`."""
    if image.spacing is None:
        fields = image.source.header.get("imagej", {}) if image.source else {}
        return {**_inherited(image), "metadata": dict(fields)}
    unit = (image.unit or "pixel").encode("ascii", "backslashreplace").decode()
    metadata: dict[str, Any] = {"unit": "\\u00C5" if unit == "angstrom" else unit}
    if len(image.spacing) == 3 or unit == "inch":
        metadata["spacing"] = image.spacing[0]
    if image.origin is not None:
        for a, position, step in zip("xyz", image.origin, image.spacing[::-1], strict=False):
            metadata[f"{a}origin"] = -position / step
    if image.orientation is not None or image.origin is not None:
        metadata["Info"] = _record(image)
    return {
        "resolution": (1 / image.spacing[-1], 1 / image.spacing[-2]),
        "resolutionunit": {"cm": RESUNIT.CENTIMETER, "inch": RESUNIT.INCH}.get(unit, RESUNIT.NONE),
        "metadata": metadata,
    }


def ome(image: Image) -> dict[str, Any]:
    """The same for an OME file."""
    if image.spacing is None:
        return {**_inherited(image), "metadata": {}}
    unit = _OME_UNITS.get(image.unit or "", image.unit) if units.is_length(image.unit) else "pixel"
    metadata: dict[str, Any] = {}
    for a, step in zip("XYZ", image.spacing[::-1], strict=False):
        metadata |= {f"PhysicalSize{a}": step, f"PhysicalSize{a}Unit": unit}
    if image.origin is not None or image.orientation is not None:
        metadata["Description"] = _record(image)
    # ITK, and ImageJ without Bio-Formats, see only the tags.
    tags = {key: value for key, value in imagej(image).items() if key != "metadata"}
    if image.source and image.source.header.get("resolution") == (1, 1):
        tags = _inherited(image)
    return {**tags, "metadata": metadata}
