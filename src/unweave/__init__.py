"""Pull a 2D image or a 3D volume apart by its texture.

The examples assume ``import numpy as np``, ``import unweave`` and ``from skimage import data``.
"""

import lazy_loader

__version__ = "0.2.0"

# The public names are listed in __init__.pyi, and each is imported on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
