"""The error that unweave raises for input it cannot use."""


class InputError(ValueError):
    """Input that cannot be used. The message is one line: the cause, and the way out."""


class DeviceFull(MemoryError):
    """A GPU has run out of memory. The message is one line."""


class TooLittleMemory(InputError):
    """A step that cannot be cut smaller needs more bytes than the job may take."""

    def __init__(self, message: str, needed: float = 0.0, step: str = "") -> None:
        super().__init__(message)
        self.needed, self.step = needed, step
