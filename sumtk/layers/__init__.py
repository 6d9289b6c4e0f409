"""Network blocks that several papers share. `sumtk.model` explains the letters for shapes."""
