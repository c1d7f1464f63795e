"""A ledger of published claims, and the pytest plugin that turns tests into verdicts."""

import lazy_loader

# The names are in __init__.pyi. Each is imported on first use, so that a test that proves nothing does not load Z3.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
