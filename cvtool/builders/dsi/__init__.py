"""The `dsi` benchmark: motion in video."""
