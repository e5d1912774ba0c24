"""The question engine: labels become answers, answers become options, and words come last."""
