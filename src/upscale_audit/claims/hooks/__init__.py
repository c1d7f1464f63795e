"""pytest's hooks, which run the checks and end the run with verdicts."""
