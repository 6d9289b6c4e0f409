"""Which sentences of a summary its source supports, and where."""
