"""Figures, their intervals, and diagnoses of what a model gets wrong."""
