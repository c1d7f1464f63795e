"""Reduce an image, upscale it and resize it back, as the reports seem to have done."""
