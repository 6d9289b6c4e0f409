"""What the backends that read plain text share: the prompt, fitting a text into it, and cleaning the reply."""
