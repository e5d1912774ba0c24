"""Camera pose files: reading them, and matching them to frames."""
