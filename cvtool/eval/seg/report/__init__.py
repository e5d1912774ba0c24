"""Tables, pictures and the page of a `seg` run."""
