"""The little that the plugin and the tools both need: the error type, safe output, and the pages' frame."""
