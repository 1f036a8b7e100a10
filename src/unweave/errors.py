"""The one error that unweave raises for input it cannot use."""


class InputError(ValueError):
    """Input that cannot be used. The message is one line: the cause, and the way out."""
