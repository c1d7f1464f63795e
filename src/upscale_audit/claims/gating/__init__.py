"""--fail-on and --baseline."""
