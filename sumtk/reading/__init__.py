"""Users' files to strings: lines, tables, and the pairs of a split."""
