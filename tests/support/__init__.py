"""What the claims' tests stand on, filed by publication."""
