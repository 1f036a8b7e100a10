"""The Segment widget."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import napari
from magicgui.widgets import CheckBox, ComboBox, LineEdit, Widget
from napari.layers import Layer
from napari.utils import DirectLabelColormap
from qtpy import QtWidgets
from qtpy.QtCore import QTimer
from qtpy.QtGui import QColor

from ..errors import InputError
from ..image import Image
from ..report.colours import NEUTRAL, colour
from ..segmentation.api import segment
from ..segmentation.model import Segmentation, SegmentationModel
from ..segmentation.options import require_named
from ..segmentation.seeds import MOST_CLASSES
from .drawing import Drawing
from .job import JobWidget, NewLayer, Outcome, Work
from .layers import browsable, painted

_ADVISED = 3  # places at which a stroke is asked for
_RING = {"size": 32, "face_color": "transparent", "border_color": "yellow", "border_width": 0.08}


class SegmentWidget(JobWidget):
    """Adds the labels of an image layer and their confidence, which then follow the seeds."""

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer, "Segment")
        self._drawing: Drawing | None = None
        self._model: SegmentationModel | None = None
        self.save = QtWidgets.QPushButton("Save the model")
        self.save.setEnabled(False)
        self.save.clicked.connect(self._save)
        self.column.insertWidget(self.column.indexOf(self.button) + 1, self.save)
        self.advice = QtWidgets.QLabel()
        self.column.insertWidget(self.column.indexOf(self.status) + 1, self.advice)
        self._stroked = QTimer(self, singleShot=True)  # napari tells of a stroke before it is made
        self._stroked.timeout.connect(self._follow)
        self.idle.connect(self._follow)

    def fields(self) -> Sequence[Widget]:
        return [
            self.count_field("classes", MOST_CLASSES),
            ComboBox(name="by", choices=["auto", "texture", "phase"]),
            LineEdit(name="thresholds", tooltip="Grey values between phases, such as 60, 110."),
            self.labels_field("seeds", "A labels layer with a scribble on each class."),
            CheckBox(name="follow", text="update after each stroke", value=True),
            CheckBox(name="keep_padding", text="keep the air, a tube or a frame"),
            CheckBox(name="keep_shading", text="keep the shading"),
        ]

    def work(self, layer: Layer) -> Work:
        flags = self.form.asdict()
        seeds = painted(flags["seeds"], layer)
        options = {name: flags[name] for name in ("keep_padding", "keep_shading")}
        try:
            greys = [float(text) for text in flags["thresholds"].replace(",", " ").split()]
        except ValueError:
            raise InputError("thresholds are numbers, with commas between them") from None
        if seeds is None or greys or flags["by"] != "auto":
            self._drawing = None
            options |= {
                "n_classes": flags["classes"],
                "by": flags["by"],
                "thresholds": greys or None,
            }
            return lambda image, mask: self._outcome(
                segment(image, seeds=seeds, mask=mask, **options)
            )
        if not (self._drawing and self._drawing.is_on(layer, flags["seeds"], options)):
            self._drawing = Drawing(layer, flags["seeds"], options, self._after_stroke)
        self._drawing.seen = seeds
        return partial(self._redrawn, self._drawing, seeds, flags["classes"])

    def place(self, source: Layer, layers: list[NewLayer]) -> None:
        self.save.setEnabled(True)
        self.advice.clear()
        if not (drawing := self._drawing):
            super().place(source, layers)
            return
        missing = []
        for data, arguments, kind in layers:
            shown = drawing.shown.get(arguments["name"])
            if kind == "labels":
                arguments["colormap"] = drawing.seeds.colormap
            if shown is None or shown not in self._viewer.layers:
                missing.append((data, arguments, kind))
                continue
            shown.data = data
            if kind == "labels" and shown.colormap is not arguments["colormap"]:
                shown.colormap = arguments["colormap"]
        if missing:
            mode = drawing.seeds.mode
            for new in missing:
                drawing.show(new[1]["name"], self.added(source, new))
            self.select(source)
            drawing.bring_forward(self._viewer, mode)
        if len(places := layers[-1][0]):
            where = ", ".join(map(str, places[0]))
            self.advice.setText(f"A stroke would help most at ({where}), in a yellow ring.")

    def swatch(self, row: int) -> QColor:
        if not (self._drawing and self._model):
            return super().swatch(row)
        return QColor.fromRgbF(*self._drawing.seeds.colormap.map(self._model.numbers)[row, :3])

    def _redrawn(
        self, drawing: Drawing, seeds: Any, count: int | None, image: Image, mask: Any
    ) -> Outcome:
        result = drawing.sketch(image, mask).segment(seeds)
        require_named(result.model.numbers, count)
        return self._outcome(result, advised=True)

    def _outcome(self, result: Segmentation, advised: bool = False) -> Outcome:
        colours = {int(number): colour(i) for i, number in enumerate(result.model.numbers)}
        colormap = DirectLabelColormap(color_dict={0: "transparent", None: NEUTRAL} | colours)
        hidden = {"visible": False, "colormap": "magma", "contrast_limits": (0, 1)}
        confidence, labels = browsable([result.confidence, result.labels])
        result = replace(result, labels=labels, confidence=confidence)  # now that they are computed
        layers: list[NewLayer] = [
            (confidence, {"name": "confidence", "rgb": False, **hidden}, "image"),
            (labels, {"name": "labels", "colormap": colormap, "opacity": 0.5}, "labels"),
        ]
        if advised:
            ring = {"name": "next strokes", "ndim": labels.ndim}
            layers.append((result.next_strokes(_ADVISED), ring | _RING, "points"))
        table = result._view().table
        self._model = result.model
        return table, layers

    def _after_stroke(self, _event: object) -> None:
        self._stroked.start(0)

    def _follow(self) -> None:
        """Run again if the seeds have changed. Strokes during a run wait for its end."""
        drawing, flags = self._drawing, self.form.asdict()
        if not drawing or self.running or flags["seeds"] is not drawing.seeds:
            return
        if flags["follow"] and drawing.source in self._viewer.layers and drawing.has_changed():
            self.form["image"].value = drawing.source  # a look at a result may have chosen that
            self.start()

    def _save(self) -> None:
        kind = "Models (*.unweave)"
        path, _ = QtWidgets.QFileDialog.getSaveFileName(
            self, "Save the model", "model.unweave", kind
        )
        if path and self._model:
            try:
                self._model.save(path)
            except (InputError, OSError) as error:
                self.status.setText(str(error))
            else:
                self.status.setText(f"Saved {path}. Give it to unweave segment as --model.")
