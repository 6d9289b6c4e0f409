"""The backend for a published model that sumtk has no network for."""
