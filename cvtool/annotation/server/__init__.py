"""A Label Studio server of the dataset's own: installing it, running it and finding it."""
