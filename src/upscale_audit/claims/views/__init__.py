"""The audit as text, Markdown and a page."""
