"""The project types: one file each, registered in `cvtool.annotation.project`."""
