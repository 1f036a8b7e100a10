"""The mathematics of SOAR (Ozturk and Abut): arrays in and out, in any number of dimensions.

Images are ordered ``channel, (z,) y, x``, and `mask` is a mask without the channel axis, or None.
"""
