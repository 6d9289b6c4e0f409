"""The backend of sumtk's own models and their exports: from text to an engine's arrays, and back."""
