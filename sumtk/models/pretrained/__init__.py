"""Models from the Hugging Face hub: their files, tokenizers and weights."""
