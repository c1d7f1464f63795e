"""A film, shot by shot."""
