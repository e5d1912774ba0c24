"""The records of `crossview`, and the geometry that ties a satellite view to a street view."""
