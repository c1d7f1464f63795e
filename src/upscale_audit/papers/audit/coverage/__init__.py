"""Holds the ledger against the paper: each figure at its place, and each of the paper's numbers accounted for."""
