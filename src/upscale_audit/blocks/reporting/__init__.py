"""The two reports' queries, run on any block database."""
