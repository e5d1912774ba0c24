"""Rasters, footprints and geotagged photos."""
