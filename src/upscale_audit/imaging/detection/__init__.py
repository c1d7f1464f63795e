"""Tells whether an image or video was upscaled, and from what size."""
