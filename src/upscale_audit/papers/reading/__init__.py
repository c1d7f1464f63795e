"""Reads a paper as headings, paragraphs and tables, and finds its numbers."""
