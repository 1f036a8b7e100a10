"""Pictures and HTML from plain arrays. Drawn with Pillow and SVG, which are quick to import."""
