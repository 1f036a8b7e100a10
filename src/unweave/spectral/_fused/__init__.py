"""A band's energy in fused kernels: its gain, pruned inverse transforms, and the magnitude."""
