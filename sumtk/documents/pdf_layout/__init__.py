"""A PDF has only characters and their positions. Its lines, furniture and paragraphs are worked out from them."""
