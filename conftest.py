import gc

# Importing and collecting make many objects that last, and each garbage collection would walk them all again.
gc.set_threshold(100_000)

pytest_plugins = ["upscale_audit.claims.plugin", "tests.support.plugin"]


def pytest_collection_finish():
    gc.freeze()
