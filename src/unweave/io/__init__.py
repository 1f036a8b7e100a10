"""Files and their geometry. Each format has a module, imported when a file needs it."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
