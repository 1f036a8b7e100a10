"""The linear filters for streaks that pattern models of format 1 hold. None is fitted any more."""
