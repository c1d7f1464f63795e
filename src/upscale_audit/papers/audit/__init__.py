"""Drafts a ledger from a paper, and compares an existing ledger with its paper."""
