"""Reading users' files, and the reversible way from their text to tokens."""
