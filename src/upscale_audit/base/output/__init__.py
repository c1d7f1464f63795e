"""The one way to write a file that a user named: `kinds` knows our earlier outputs, and `write` replaces only those."""
