"""`cvtool augment`: the other three variants of questions that people wrote."""
