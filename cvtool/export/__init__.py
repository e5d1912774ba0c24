"""Writes a dataset in the forms that others publish, load and score."""
