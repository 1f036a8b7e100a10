"""A gallery's middle slices on one labelled sheet."""

from PIL import Image, ImageDraw, ImageFont

from .gallery import Gallery, Panel
from .planes import Plane

_SIDE = {2: 400, 3: 280}  # pixels along the image's longest side
_COLUMNS = 5
_NARROWEST = 230  # room for a caption
_GAP, _CAPTION, _LABEL = 14, 46, 20
_INK, _FAINT = "#1c2127", "#5b6470"
_OPACITY = 0.5


def picture(gallery: Gallery) -> Image.Image:
    """A column for each panel. Its rows are a volume's three planes, or a 2D image's views."""
    side = _SIDE[len(gallery.shape)]
    views = gallery.views if len(gallery.planes) == 1 else gallery.views[:1]
    rows = [(index, plane, view) for index, plane in enumerate(gallery.planes) for view in views]
    width = _GAP + max(_NARROWEST, *(_size(plane, side)[0] for plane in gallery.planes))
    height = _CAPTION + sum(_LABEL + _size(plane, side)[1] + _GAP for _, plane, _ in rows)
    columns = min(_COLUMNS, len(gallery.panels))
    size = _GAP + columns * width, _GAP + -(-len(gallery.panels) // columns) * height + _GAP
    sheet = Image.new("RGB", size, "white")
    draw = ImageDraw.Draw(sheet)
    large, small = ImageFont.load_default(17), ImageFont.load_default(13)
    for number, panel in enumerate(gallery.panels):
        x, y = _GAP + number % columns * width, _GAP + number // columns * height
        if panel.colour:
            draw.rounded_rectangle((x, y + 4, x + 12, y + 16), 3, panel.colour)
        draw.text((x + 19 * bool(panel.colour), y), panel.title, _INK, large)
        draw.text((x, y + 23), panel.note, _INK, small)
        y += _CAPTION
        for index, plane, view in rows:
            where = plane.across and f"{plane.across} = {plane.slices[len(plane.slices) // 2]}"
            label = ", ".join(filter(None, (where, view * (view in panel.views))))
            if view in panel.views or view == views[0]:
                tile = _tile(gallery, panel, index, view, _size(plane, side))
                draw.text((x, y + 2), label, _FAINT, small)
                sheet.paste(tile, (x, y + _LABEL))
                y += _LABEL + tile.height + _GAP
        if number == 0:
            end = x + round(gallery.bar * side)
            draw.rectangle((x, y - 6, end - 1, y - 3), _INK)
            draw.text((end + 8, y - 12), gallery.bar_text, _INK, small)
    return sheet


def _size(plane: Plane, side: int) -> tuple[int, int]:
    return max(1, round(side * plane.extent[0])), max(1, round(side * plane.extent[1]))


def _tile(
    gallery: Gallery, panel: Panel, plane: int, view: str, size: tuple[int, int]
) -> Image.Image:
    frames = (panel.views.get(view) or panel.views[""])[plane]
    frame = frames[len(frames) // 2]
    if not panel.overlay:
        return frame.convert("RGB").resize(size, Image.Resampling.BICUBIC)
    under = _tile(gallery, gallery.panels[0], plane, "", size)
    over = frame.convert("RGBA").resize(size, Image.Resampling.NEAREST)
    return Image.blend(under, Image.composite(over.convert("RGB"), under, over), _OPACITY)
