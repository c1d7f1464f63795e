"""Our rebuild of the upscale-factor-nano card: its model and baselines."""
