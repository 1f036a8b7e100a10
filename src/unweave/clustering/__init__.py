"""Grouping a spectrum into patterns: small arrays in, small arrays out, all on the host."""
