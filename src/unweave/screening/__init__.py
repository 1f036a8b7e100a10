"""The flaws of an input, which `decompose` and `segment` treat before anything else."""
