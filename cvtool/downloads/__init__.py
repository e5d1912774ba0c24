"""The manifest of sources, and fetching them into the data folder."""
