pytest_plugins = ["upscale_audit.claims.plugin"]
