"""A gallery's middle slices on one labelled sheet."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from .coding import round_up
from .gallery import Gallery, Panel
from .layers import Key, Layer
from .planes import Plane

_SIDE = {2: 400, 3: 280}  # pixels along a slice's longer side
_COLUMNS = 5
_NARROWEST = 230  # room for a caption
_GAP, _CAPTION, _LABEL, _BAR, _KEY = 14, 46, 20, 22, 46
_INK, _FAINT = "#1c2127", "#5b6470"
_OPACITY = 0.5


def save_picture(gallery: Gallery, path: Path) -> None:
    """As PNG. The default level of compression takes three times as long, to save a twentieth."""
    picture(gallery).save(path, compress_level=2)


def picture(gallery: Gallery) -> Image.Image:
    """A column for each panel. Its rows are a volume's three planes, or a 2D image's views."""
    flat = len(gallery.planes) == 1
    views = gallery.views if flat else gallery.views[:1]
    rows = [(index, plane, view) for index, plane in enumerate(gallery.planes) for view in views]
    sizes = [_size(gallery, plane) for plane in gallery.planes]
    width = _GAP + max(_NARROWEST, *(size[0] for size in sizes))
    height = _CAPTION + sum(_LABEL + sizes[index][1] + _BAR for index, _, _ in rows)
    height += _KEY * len(views) + _GAP
    columns = min(_COLUMNS, len(gallery.panels))
    size = _GAP + columns * width, _GAP + -(-len(gallery.panels) // columns) * height
    sheet = Image.new("RGB", size, "white")
    draw = ImageDraw.Draw(sheet)
    draw.font = ImageFont.load_default(13)
    for number, panel in enumerate(gallery.panels):
        x, y = _GAP + number % columns * width, _GAP + number // columns * height
        if panel.colour:
            draw.rounded_rectangle((x, y + 4, x + 12, y + 16), 3, panel.colour)
        draw.text((x + 19 * bool(panel.colour), y), panel.title, _INK, ImageFont.load_default(17))
        draw.text((x, y + 23), panel.note, _INK)
        y += _CAPTION
        for index, plane, view in rows:
            layer = panel.views.get(view) or (panel.views.get("") if view == views[0] else None)
            if layer is None:
                continue
            where = plane.across and f"{plane.across} = {plane.slices[len(plane.slices) // 2]}"
            label = ", ".join(filter(None, (where, view * (view in panel.views))))
            draw.text((x, y + 2), label, _FAINT)
            sheet.paste(_tile(gallery, panel, layer, index), (x, y + _LABEL))
            y += _LABEL + sizes[index][1]
            if number == 0:
                _scale_bar(draw, x, y + 8, gallery, plane)
            y += _BAR
            if index == len(sizes) - 1:
                _key(sheet, draw, x, y, width - _GAP, layer.key)
                y += _KEY
    return sheet


def _longest(gallery: Gallery, plane: Plane) -> float:
    return max(gallery.shape[axis] * gallery.spacing[axis] for axis in plane.axes)


def _size(gallery: Gallery, plane: Plane) -> tuple[int, int]:
    scale = _SIDE[len(gallery.shape)] / _longest(gallery, plane)
    down, right = (round(scale * gallery.shape[a] * gallery.spacing[a]) for a in plane.axes)
    return max(1, right), max(1, down)


def _tile(gallery: Gallery, panel: Panel, layer: Layer, index: int) -> Image.Image:
    plane = gallery.planes[index]

    def middle(layer: Layer) -> np.ndarray:
        return layer.raster.stacks[index][len(plane.slices) // 2]

    colours = layer.painted(codes := middle(layer))
    if panel.overlay or panel.tint:
        scan, share = gallery.input.painted(middle(gallery.input)), _OPACITY * (codes > 0)
        if panel.tint:
            colours = colours * (0.15 + 0.85 * scan.mean(axis=-1, keepdims=True) / 255)
            share = np.nan_to_num(2 * panel.tint.values(middle(panel.tint))).clip(0, 1) * (
                codes > 0
            )
        colours = np.rint(scan * (1 - share) + share * colours).astype(np.uint8)
    size, (down, right) = _size(gallery, plane), np.divide(plane.voxels, plane.cell)
    method = Image.Resampling.BICUBIC if size[0] < right else Image.Resampling.NEAREST
    return Image.fromarray(colours).resize(size, method, (0, 0, right, down))


def _scale_bar(draw: ImageDraw.ImageDraw, x: int, y: int, gallery: Gallery, plane: Plane) -> None:
    length = round_up((longest := _longest(gallery, plane)) / 7)
    end = x + round(length / longest * _SIDE[len(gallery.shape)])
    draw.rectangle((x, y, end - 1, y + 3), _INK)
    draw.text((end + 8, y - 6), f"{length:g} {gallery.unit}", _INK)


def _key(
    sheet: Image.Image, draw: ImageDraw.ImageDraw, x: int, y: int, width: int, key: Key
) -> None:
    if key.colours is not None:
        sheet.paste(Image.fromarray(key.colours[None]).resize((width, 9)), (x, y))
        for share, text in key.ticks:
            at, anchor = x + round(share * (width - 1)), {0.0: "la", 1.0: "ra"}.get(share, "ma")
            draw.line((at, y, at, y + 12), _INK)
            if share in (0, 1) or 0.25 < share < 0.75:  # or it would run into an end's
                text = text.replace("≤", "<=").replace("≥", ">=")  # which the font lacks
                draw.text((at, y + 13), text, _INK, anchor=anchor)
        y += 28
    left = x
    for fill, name in key.swatches:
        if (end := left + 24 + round(draw.textlength(name))) > x + width:
            left, end, y = x, x + end - left, y + 16
        draw.rectangle((left, y + 3, left + 10, y + 13), fill)
        draw.text((left + 15, y), name, _INK)
        left = end
    draw.text((left, y), key.caption, _FAINT)
