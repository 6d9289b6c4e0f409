"""The parts of `generate`: what summarizes, the formats of its output, and resuming."""
