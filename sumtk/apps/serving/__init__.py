"""`sumtk serve`: a summarizer behind an HTTP API and a page. Nothing here imports torch."""
