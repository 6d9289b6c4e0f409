"""What several commands share: flags, the choice of a model, input files, and the process's streams and signals."""
