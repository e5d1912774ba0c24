"""`cvtool build crossview`: satellite and street views of one place."""
