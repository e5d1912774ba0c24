"""The renderer of the built-in sets: one pinhole camera, its ground and sky, and solids."""
