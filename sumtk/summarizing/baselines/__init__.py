"""Summaries made of whole sentences of the text, with no model: lead and LexRank."""
