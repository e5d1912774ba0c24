"""`cvtool analyze`: what a dataset holds, and how a model sees it."""
