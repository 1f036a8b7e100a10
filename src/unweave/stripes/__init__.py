"""`destripe`: it tells stripes, curtains and rings from the image under them."""
