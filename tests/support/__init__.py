"""Helpers for the claims' tests, by publication."""
