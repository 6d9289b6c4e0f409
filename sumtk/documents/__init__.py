"""Users' files to text: lines, tables, documents, and the pairs of a split."""
