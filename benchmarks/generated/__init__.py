"""Scenes with known classes, and scores against them, for the tests and the benchmarks."""
