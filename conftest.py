pytest_plugins = ["upscale_audit.claims.plugin", "tests.support.plugin"]
