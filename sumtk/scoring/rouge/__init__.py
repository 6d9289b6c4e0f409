"""ROUGE, with the figures of the ROUGE-1.5.5 Perl script."""
