"""Scripts that maintain the project. They are not in the wheel."""
