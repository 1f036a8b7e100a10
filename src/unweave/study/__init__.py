"""The partitioning paper's claims, tried on cases whose parts are known."""
