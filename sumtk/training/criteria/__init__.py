"""Loss terms, one to a file."""
