"""Units of length, under the many names that files give them."""

# Our name: its length in metres, and its other names in lower case, OME-Zarr's first.
_UNITS = {
    "km": (1e3, "kilometer", "kilometre"),
    "m": (1.0, "meter", "metre"),
    "ft": (0.3048, "foot", "feet"),
    "inch": (0.0254, "inch", "inches", "in"),
    "cm": (1e-2, "centimeter", "centimetre"),
    "mm": (1e-3, "millimeter", "millimetre"),
    "um": (1e-6, "micrometer", "micrometre", "micron", "µm", "μm", "\\u00b5m", "\\u03bcm"),
    "nm": (1e-9, "nanometer", "nanometre"),
    "angstrom": (1e-10, "angstrom", "ångström", "å", "a", "\\u00c5", "\\u212b"),
    "pm": (1e-12, "picometer", "picometre"),
}
_NAMES = {str(name): unit for unit, row in _UNITS.items() for name in (unit, *row[1:])}
_NO_UNIT = {"", "pixel", "px", "voxel", "unknown", "none", "???", "reference frame"}


def canonical(name: object) -> str | None:
    """Our name for a unit. One that is no known length keeps its own, and "pixel" is None."""
    text = "" if name is None else str(name).strip()
    forms = (text.lower(), text.lower().removesuffix("s") if len(text) > 3 else text.lower())
    if _NO_UNIT.intersection(forms):
        return None
    return _NAMES.get(forms[0]) or _NAMES.get(forms[1]) or text


def is_length(unit: str | None) -> bool:
    return canonical(unit) in _UNITS


def factor(unit: str | None, to: str | None) -> float:
    """What turns a length in `unit` into one in `to`: 1 unless both are known."""
    a, b = _UNITS.get(canonical(unit) or ""), _UNITS.get(canonical(to) or "")
    return float(f"{float(a[0]) / float(b[0]):.15g}") if a and b else 1.0


def long_name(unit: str | None) -> str | None:
    """The name that OME-Zarr has for a length."""
    row = _UNITS.get(canonical(unit) or "")
    return str(row[1]) if row else None
