"""Dense motion from the signs of neighbouring differences."""
