"""The two passes of `preprocess`: from pairs to a text folder."""
