"""Models, the runner, scorers, statistics, the audit and reports."""
