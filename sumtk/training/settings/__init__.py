"""The options of a training run, and how flags, config files, presets and stored runs decide them."""
