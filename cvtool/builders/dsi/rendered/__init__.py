"""The built-in set: scenes drawn from exact poses."""
