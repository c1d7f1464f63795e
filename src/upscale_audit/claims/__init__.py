"""A ledger of published claims, and the pytest plugin that turns tests into verdicts."""
