"""`check` and `init`: reads a paper, finds errors in it, and compares it with a ledger."""
