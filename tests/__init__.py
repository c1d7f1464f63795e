"""The suite: the publications' claims, what they stand on, and tests of our own code."""
