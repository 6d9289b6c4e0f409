"""The backend for an OpenAI-compatible chat server."""
