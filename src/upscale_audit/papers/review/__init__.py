"""`check`: what the finders say of a paper, as text, as JSON, and as a page with crops."""
