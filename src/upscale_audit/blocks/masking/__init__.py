"""The masking report's classifier: a block is at risk where its deviation is at most σ_stat."""
