"""Scores upscalers against the originals or their inputs, and against each other."""
