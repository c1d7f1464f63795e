"""Our rebuild of the upscale-factor-nano card: patches, network, training and baselines."""
