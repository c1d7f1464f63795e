pytest_plugins = ["upscale_audit.claims.plugin", "upscale_audit.evidence.plugin"]
