"""One reader for each kind of file. Each registers its suffixes, and imports its library only when it reads."""
