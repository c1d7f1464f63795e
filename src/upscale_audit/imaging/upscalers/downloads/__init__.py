"""Downloads data sets and weights by name."""
