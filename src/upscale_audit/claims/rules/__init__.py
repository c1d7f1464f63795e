"""The ledger, and the rules from findings to verdicts. Nothing here knows of pytest or of rendering."""
