"""Briefs of documents of any length, in four steps: plan the passages, write, check, choose."""
