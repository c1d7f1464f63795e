"""Photographs, our rebuilds and their rivals, for the model card."""
