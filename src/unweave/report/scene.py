"""What the viewer's scripts are told of a gallery, as plain data."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from .._core.boxes import extent
from .colours import MASKED
from .gallery import Gallery
from .layers import INPUT_UNITS, Layer, Raster, Shades
from .packing import in_3d
from .planes import Plane

_LONG = 3  # a volume's slice that is so many times taller than wide is laid on its side


def rasters_of(gallery: Gallery) -> list[Raster]:
    return list(dict.fromkeys(layer.raster for layer in gallery.layers))


def scene(gallery: Gallery) -> dict[str, Any]:
    """All but the codes. Rasters and layers are referred to by their places in its lists."""
    layers, rasters = gallery.layers, rasters_of(gallery)
    return {
        "ndim": len(gallery.shape),
        "shape": in_3d(gallery.shape, 1),
        "spacing": in_3d(gallery.spacing, min(gallery.spacing)),
        "unit": gallery.unit,
        "masked": MASKED,
        "planes": [_plane(plane, gallery.spacing) for plane in gallery.planes],
        "rasters": [
            {"channels": r.stacks[0].shape[-1], **(asdict(r.coding) if r.coding else {})}
            for r in rasters
        ],
        "layers": [{"raster": rasters.index(each.raster), **_layer(each)} for each in layers],
        "panels": [
            {
                "title": panel.title,
                "views": {name: layers.index(layer) for name, layer in panel.views.items()},
                "overlay": panel.overlay,
                "tint": panel.tint and layers.index(panel.tint),
                "arrows": list(map(layers.index, panel.arrows)),
            }
            for panel in gallery.panels
        ],
        "crops": [
            {
                "name": crop.name,
                "plane": crop.plane,
                "start": in_3d([run.start for run in crop.box], 0),
                "size": in_3d(extent(crop.box), 1),
            }
            for crop in gallery.crop()
        ],
    }


def _plane(plane: Plane, spacing: Sequence[float]) -> dict[str, Any]:
    down, right = (axis + 3 - len(spacing) for axis in plane.axes)
    height, width = (n * spacing[a] for n, a in zip(plane.voxels, plane.axes, strict=True))
    if plane.axis is not None and height > _LONG * width:
        down, right, height, width = right, down, width, height
    return {
        "axis": plane.axis or 0,
        "down": down,
        "right": right,
        "aspect": width / height,
        "sampled": any(run.step > 1 for run in plane.grid),
    }


def _layer(layer: Layer) -> dict[str, Any]:
    if isinstance(layer, Shades):
        return {
            "colours": layer.ramp.tobytes().hex(),
            "low": layer.low,
            "high": layer.high,
            "unit": "" if layer.unit == INPUT_UNITS else layer.unit,
            "remark": layer.remark,
        }
    names = [layer.none, *layer.names]
    return {"colours": layer.palette.tobytes().hex(), "names": names, "exact": layer.exact}
