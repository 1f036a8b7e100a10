"""`orient`: the direction and spacing of fibres and sheets at every voxel."""
