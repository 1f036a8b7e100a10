"""What the plugin's widgets share: the choice of layers, the worker thread, and its results."""

from collections.abc import Callable, Sequence
from functools import partial
from threading import Event
from typing import Any

import napari
from magicgui.widgets import ComboBox, Container, Widget
from napari.layers import Image as ImageLayer
from napari.layers import Labels, Layer
from napari.qt.threading import create_worker
from qtpy import QtWidgets
from qtpy.QtCore import Qt, QTimer, Signal
from qtpy.QtGui import QColor

from .._core.progress import progress
from ..errors import InputError
from ..image import Image
from ..report.colours import colour
from ..report.page import Table
from .layers import image_of, painted, placement

_PATIENCE = 1200  # milliseconds before the bar shows: drawing it would double a short run

NewLayer = tuple[Any, dict[str, Any], str]
"""Data, arguments and type, as `napari.layers.Layer.create` takes them."""
Outcome = tuple[Table, list[NewLayer]]
Work = Callable[[Image, Any], Outcome]
"""Takes the image and its mask. It runs in a worker thread, and so touches no widget or layer."""


class _Stopped(Exception):
    """Raised in the worker, at its next report of progress."""


class JobWidget(QtWidgets.QWidget):
    """A form, a button that runs or stops the job, its progress, and its table."""

    _progressed = Signal(str, int, int)
    idle = Signal()
    """Emitted when a run has ended."""

    def __init__(self, viewer: napari.Viewer, verb: str) -> None:
        super().__init__()
        self._viewer, self._verb = viewer, verb
        self._stop: Event | None = None
        self.form: Any = Container(
            widgets=[
                ComboBox(name="image", choices=lambda _: self._layers(ImageLayer)),
                *self.fields(),
                self.labels_field("mask", "Work only where this layer is painted."),
            ]
        )
        self.button = QtWidgets.QPushButton(verb)
        self.bar = QtWidgets.QProgressBar()
        self.status = QtWidgets.QLabel()
        self.table = QtWidgets.QTableWidget()
        self.status.setTextFormat(Qt.TextFormat.PlainText)
        self.status.setWordWrap(True)
        self.table.setEditTriggers(QtWidgets.QAbstractItemView.EditTrigger.NoEditTriggers)
        self.column = QtWidgets.QVBoxLayout(self)
        for widget in (self.form.native, self.button, self.bar, self.status):
            self.column.addWidget(widget)
        self.column.addWidget(self.table, 1)
        self.bar.hide()
        self.table.setMinimumWidth(400)
        if row_numbers := self.table.verticalHeader():
            row_numbers.hide()

        self._slow = QTimer(self, singleShot=True)
        self._slow.timeout.connect(self.bar.show)
        self.button.clicked.connect(self._clicked)
        self._progressed.connect(self._show_progress)
        for event in (viewer.layers.events.inserted, viewer.layers.events.removed):
            event.connect(self.form.reset_choices)
        viewer.layers.selection.events.active.connect(self._follow_selection)
        self._follow_selection()

    @property
    def running(self) -> bool:
        return self._stop is not None

    def fields(self) -> Sequence[Widget]:
        """The job's own options."""
        raise NotImplementedError

    def work(self, layer: Layer) -> Work:
        """The job on `layer`, with the options as they stand now."""
        raise NotImplementedError

    def place(self, source: Layer, layers: list[NewLayer]) -> None:
        """Put a run's `layers` into the viewer."""
        for layer in layers:
            self.added(source, layer)
        self.select(source)

    def select(self, source: Layer) -> None:
        """So that the next run is on it, not on a result."""
        if source in self._viewer.layers:
            self._viewer.layers.selection.active = source

    def added(self, source: Layer, layer: NewLayer) -> Layer:
        """A new layer in the viewer, which lies on `source` and is named after it."""
        data, arguments, kind = layer
        named = arguments | {"name": f"{arguments['name']} of {source.name}"}
        return self._viewer.add_layer(Layer.create(data, named | placement(source), kind))

    def swatch(self, row: int) -> QColor:
        """The colour of what a `row` of the table describes."""
        return QColor(colour(row))

    def labels_field(self, name: str, tooltip: str) -> Widget:
        """A choice of one labels layer, or of none."""
        return ComboBox(
            name=name, tooltip=tooltip, choices=lambda _: [("none", None), *self._layers(Labels)]
        )

    @staticmethod
    def count_field(name: str, most: int) -> Widget:
        """A number that is found by default, when its value is None."""
        counts = ((str(count), count) for count in range(1, most + 1))
        return ComboBox(name=name, choices=[("automatic", None), *counts])

    def _layers(self, kind: type[Layer]) -> list[tuple[str, Layer]]:
        return [(layer.name, layer) for layer in self._viewer.layers if isinstance(layer, kind)]

    def _follow_selection(self, _event: object = None) -> None:
        self.form.reset_choices()
        if (layer := self._viewer.layers.selection.active) in self.form["image"].choices:
            self.form["image"].value = layer

    def _clicked(self) -> None:
        if self._stop:
            self._stop.set()
        else:
            self.start()

    def start(self) -> None:
        """Run the job in the background, as the form stands. None may be running."""
        layer = self.form["image"].value
        try:
            if layer is None:
                raise InputError("there is no image layer: open an image or a volume first")
            image, mask = image_of(layer), painted(self.form["mask"].value, layer)
            job = partial(self.work(layer), image, mask)
        except InputError as error:
            self.status.setText(str(error))
            return
        self._stop = Event()
        self.destroyed.connect(self._stop.set)
        self.button.setText("Stop")
        self._show_progress("Starting", 0, 1)
        self._slow.start(_PATIENCE)
        connections = {"returned": partial(self._show, layer), "finished": self._finished}
        create_worker(self._run, job, self._stop, _connect=connections)

    def _run(self, job: Callable[[], Outcome], stop: Event) -> Outcome | str:
        def listen(step: str, done: int, total: int) -> None:
            if stop.is_set():
                raise _Stopped("Stopped")
            self._progressed.emit(step, done, total)

        try:
            with progress(listen):
                return job()
        except (InputError, OSError, _Stopped) as error:
            return str(error)

    def _show_progress(self, step: str, done: int, total: int) -> None:
        self.status.setText(step)
        self.bar.setRange(0, total if total > 1 else 0)  # a step of one part has a moving bar
        self.bar.setValue(done)

    def _show(self, source: Layer, outcome: Outcome | str) -> None:
        if isinstance(outcome, str):
            self.status.setText(outcome)
            return
        table, layers = outcome
        self.place(source, layers)
        self.status.setText(f"{source.name}: {table.title}")
        self.table.setRowCount(len(table.rows))
        self.table.setColumnCount(len(table.columns))
        self.table.setHorizontalHeaderLabels(table.columns)
        for index, row in enumerate(table.rows):
            cells = [QtWidgets.QTableWidgetItem(value) for value in row]
            cells[0].setData(Qt.ItemDataRole.DecorationRole, self.swatch(index))
            for column, cell in enumerate(cells):
                self.table.setItem(index, column, cell)
        self.table.resizeColumnsToContents()

    def _finished(self) -> None:
        self._stop = None
        self.button.setText(self._verb)
        self._slow.stop()
        self.bar.hide()
        self.idle.emit()
