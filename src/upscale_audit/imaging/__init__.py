"""The image tools: reading images, block databases, comparison, upscalers, detection and training."""
