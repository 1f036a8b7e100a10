"""A lazy array that notices when it is decoded over and over, and then keeps a plain copy."""

import math
import os
import shutil
import tempfile
import weakref
from contextlib import suppress
from threading import Lock
from typing import Any

import numpy as np

from .._core.boxes import Box, extent
from .._core.proxy import ArrayProxy
from ._flat import Mapped, slabs

_WASTED = 2  # times an array's size may be decoded in vain, before it is unpacked for good
_WORTH = 1 << 20  # values: fewer are as quickly decoded again


def scratch() -> str:
    """The folder for large temporary files. ``/tmp`` is often in memory."""
    lasting = "TMPDIR" not in os.environ and os.access("/var/tmp", os.W_OK)
    return "/var/tmp" if lasting else tempfile.gettempdir()


class Unpacking(ArrayProxy):
    """An array that is decoded by whole rows or planes, however little of them is wanted.

    Once that has cost more than a copy would, it is unpacked to a temporary file without a name,
    if there is ample room. Another process starts without the copy.
    """

    def __init__(self, source: ArrayProxy) -> None:
        self.source, self.shape, self.dtype = source, source.shape, source.dtype
        self._current, self._wasted, self._lock = source, 0.0, Lock()
        self._last: tuple[int, ...] = ()

    def __reduce__(self) -> tuple[Any, ...]:
        return Unpacking, (self.source,)

    @property
    def chunks(self) -> tuple[int, ...] | None:
        return self._current.chunks

    @property
    def streamed(self) -> bool:
        return self._current.streamed

    @classmethod
    def where_useful(cls, source: Any) -> Any:
        chunks = getattr(source, "chunks", None)
        by_rows = isinstance(source, ArrayProxy) and chunks and chunks[-1] >= source.shape[-1]
        return cls(source) if by_rows and source.size > _WORTH else source

    def read(self, box: Box) -> np.ndarray:
        with self._lock:
            if self._wasted > _WASTED * self.size:
                self._wasted = -math.inf
                self._unpack()
            if self.streamed:  # it goes back to its start, unless whole rows are read in turn
                start = tuple(run.start for run in box)
                in_turn = start >= self._last and extent(box)[-1] == self.shape[-1]
                self._wasted, self._last = self._wasted + self.size / 4 * (not in_turn), start
            elif chunks := self.chunks:
                spans = zip(box, chunks, self.shape, strict=True)
                decoded = (min(-(-r.stop // c) * c, n) - r.start // c * c for r, c, n in spans)
                self._wasted += math.prod(decoded) - math.prod(r.stop - r.start for r in box)
        return self._current.read(box)

    def _unpack(self) -> None:
        folder = scratch()
        if shutil.disk_usage(folder).free > 2 * self.nbytes:
            file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
            weakref.finalize(self, file.close)
            with suppress(OSError):
                file.writelines(slab.data.cast("B") for slab in slabs(self.source))
                file.flush()
                self._current = Mapped(file, self.dtype, 0, self.shape)
