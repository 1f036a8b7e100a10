"""`segment`: which texture or phase is where, in any number of dimensions.

Images are ordered ``channel, (z,) y, x``, and `mask` is a mask without the channel axis, or None.
Textures are described on a grid of cells, a few voxels wide, and maps of cells have their features
or classes first. Labels count from 0 here, and −1 is no label.

What fits works on NumPy arrays. What labels takes the arrays of any library, and is local: a
voxel's label depends only on what is near, so that a block gives the labels that the whole does.
"""
