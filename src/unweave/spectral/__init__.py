"""Spectra, the log-Gabor bank, and the energies of its bands."""
