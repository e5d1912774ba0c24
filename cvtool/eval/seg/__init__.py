"""Scoring masks: `eval`, `audit`, `compare` and `analyze` for the `seg` benchmark."""
