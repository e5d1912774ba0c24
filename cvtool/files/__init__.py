"""Reading files as people save them, and writing files so that a kill loses nothing."""
