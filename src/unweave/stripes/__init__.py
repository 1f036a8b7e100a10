"""The destriper: it tells thin, straight streaks from the image under them."""
