"""The answers of `detect` as a table, JSON, CSV and a page."""
