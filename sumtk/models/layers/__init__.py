"""Network blocks that several papers share. `sumtk.models` explains the letters for shapes."""
