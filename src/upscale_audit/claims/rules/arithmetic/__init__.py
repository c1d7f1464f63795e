"""The ledger's `arithmetic`: expressions over printed figures, which are parsed and never run as code."""
