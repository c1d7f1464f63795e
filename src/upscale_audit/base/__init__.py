"""Code that the plugin and the tools share: the error type, safe output, and the base HTML template."""
