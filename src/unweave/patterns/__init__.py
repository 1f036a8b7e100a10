"""`decompose`: from a power spectrum to patterns, and to their maps."""
