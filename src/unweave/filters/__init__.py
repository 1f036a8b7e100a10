"""Filtering in the frequency domain: arrays in, arrays out, in two or three dimensions."""
