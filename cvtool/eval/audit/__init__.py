"""What a benchmark gives away to a model that does not look, and what it holds twice."""
