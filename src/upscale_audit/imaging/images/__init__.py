"""Finding, pairing and reading image files. Every command reads through here."""
