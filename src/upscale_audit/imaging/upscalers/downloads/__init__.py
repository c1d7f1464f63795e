"""Named data sets and weights, fetched from their own homes."""
