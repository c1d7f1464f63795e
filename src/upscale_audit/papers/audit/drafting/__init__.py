"""Drafts an audit project from a paper."""
