"""Saving and loading, the same for every kind of model."""

import os
from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np

from ..errors import InputError
from . import store


class Storable(ABC):
    """A model that is kept as a `store` file of one kind."""

    KIND: ClassVar[str]
    VERSION: ClassVar[int]

    @abstractmethod
    def to_stored(self) -> store.Stored:
        """What `save` writes."""

    @classmethod
    @abstractmethod
    def _restore(cls, fields: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        """Undo `to_stored`, raising any error if the parts do not fit together."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to `path`, with a format version and a checksum."""
        stored = self.to_stored()
        store.save(path, stored.kind, stored.version, stored.fields, stored.arrays)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read what `save` wrote. No code in the file is run."""
        return cls.from_stored(store.load(path))

    @classmethod
    def from_stored(cls, stored: store.Stored) -> Self:
        """The model that an opened file holds."""
        stored.require(cls.KIND, cls.VERSION)
        try:
            return cls._restore(stored.fields, stored.arrays)
        except (ValueError, TypeError, LookupError, OverflowError) as error:
            raise InputError(f"this {cls.KIND} model has been altered: fit it anew") from error
