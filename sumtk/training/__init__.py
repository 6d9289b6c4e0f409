"""Training: settings, the update loop, validation and distribution."""
