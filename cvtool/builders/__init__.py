"""From sources to a dataset folder: one package for each benchmark."""
