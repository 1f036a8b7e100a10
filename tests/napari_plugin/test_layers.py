"""How a layer is taken as an image. These need no display."""

import numpy as np
import pytest
from needs import need_module

TURN = np.array([[0.6, -0.8, 7], [0.8, 0.6, 9], [0, 0, 1]])


@pytest.mark.parametrize(
    ("placing", "spacing"),
    [
        ({"affine": np.diag([2, -0.5, 1])}, (2, 0.5)),
        ({"affine": TURN @ np.diag([2, 0.5, 1]), "scale": (3, 2)}, (6, 1)),
        ({"scale": (3, 2), "rotate": 30}, (3, 2)),
        ({"affine": TURN}, None),
    ],
)
def test_the_spacing_is_the_step_in_the_world(placing, spacing):
    need_module("napari")
    from napari.layers import Image

    from unweave.napari.layers import image_of

    assert image_of(Image(np.eye(8), **placing)).spacing == spacing
