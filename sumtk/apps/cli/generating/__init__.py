"""The parts of `generate`: its inputs, the formats of its output, and resuming."""
