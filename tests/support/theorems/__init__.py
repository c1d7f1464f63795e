"""The reports' formulas for Z3, and their blocks for Hypothesis."""
