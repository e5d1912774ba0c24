"""A local page for looking through a dataset, with any runs' replies."""
