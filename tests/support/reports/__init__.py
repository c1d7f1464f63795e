"""X-rays, oracles and the authors' databases, for the two reports."""
