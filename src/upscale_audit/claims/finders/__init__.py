"""Finds the relations that a paper's numbers should obey, and checks them, with no ledger."""
