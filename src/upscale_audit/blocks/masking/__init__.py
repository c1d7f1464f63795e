"""The masking classifier of DOI 1.20.1: a block is at risk where its deviation is at most σ_stat."""
