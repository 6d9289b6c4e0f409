"""What a search is, whatever runs it: its constraints and its record. Nothing here imports torch."""
