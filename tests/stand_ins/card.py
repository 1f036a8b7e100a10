"""The memory of a GPU that is not there."""

import threading
import weakref


class Card:
    """Counts the bytes of the buffers that are alive, and refuses more than its `capacity`."""

    def __init__(self, capacity=8 * 10**9):
        self.capacity, self.peak, self.refusals = capacity, 0, 0
        self._sizes, self._lock = {}, threading.RLock()

    @property
    def used(self):
        return sum(self._sizes.copy().values())

    @property
    def free(self):
        return self.capacity - self.used

    def hold(self, buffer, size, error):
        """Count `buffer` for as long as it lives, or raise that kind of `error`."""
        with self._lock:
            if id(buffer) in self._sizes:
                return
            if size > self.free:
                self.refusals += 1
                raise error(f"CUDA out of memory. Tried to allocate {size} bytes.\nSee the manual.")
            self._sizes[id(buffer)] = size
            weakref.finalize(buffer, self._sizes.pop, id(buffer))
            self.peak = max(self.peak, self.used)
