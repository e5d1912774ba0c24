"""The records, their geometry and symmetries, and the dataset folder."""
