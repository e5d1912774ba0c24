"""Places in three dimensions, built in or raised from footprints, and the views of them."""
