"""Checks that a dataset is whole, and that it says what its labels and its pixels say."""
