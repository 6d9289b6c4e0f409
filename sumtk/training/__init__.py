"""Training: the update loop, validation and distribution."""
