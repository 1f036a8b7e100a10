"""Classes that are learnt from a few strokes, whether they are thin, repeated or large."""
